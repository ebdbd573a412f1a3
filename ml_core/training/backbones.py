"""Pretrained timm models as feature extractors. Importing timm takes seconds, so only their users import this."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from ml_core.errors import InputError, suggestion
from ml_core.training.downloads import downloading
from ml_core.training.networks import Standardise

MAX_DEFAULT_SIDE = 224


def pretrained_config(name: str) -> Any:
    try:
        config = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # a known architecture with an unknown tag
        config = None
    if config is None or not config.has_weights:
        known = ["small", *timm.list_models(pretrained=True)]
        raise InputError(f'network: timm has no pretrained model "{name}". {suggestion(name, known)}')
    return config


def default_side(name: str) -> int:
    return min(pretrained_config(name).input_size[-1], MAX_DEFAULT_SIDE)


class Backbone(nn.Module):
    """The model's pooled features and, where those are a class token's, the mean of the patch tokens beside them."""

    def __init__(self, name: str, side: int) -> None:
        super().__init__()
        config = pretrained_config(name)
        self.standardise = Standardise(255 * torch.tensor(config.mean), 255 * torch.tensor(config.std))
        sized: dict[str, Any] = {"img_size": side} if config.fixed_input_size else {}
        try:
            with downloading("network", name):
                self.model: Any = timm.create_model(name, pretrained=True, num_classes=0, **sized)
            with torch.no_grad():
                self.width: int = self.eval()(torch.zeros(1, side, side, 3)).shape[1]
        except InputError:
            raise
        except OSError as error:
            raise InputError(
                f'network: the weights of "{name}" could not be downloaded ({error}). Connect to the internet once, '
                'or use "small" or "wrn-28-4", which need no download.'
            ) from None
        except (RuntimeError, AssertionError, ValueError) as error:
            raise InputError(
                f'network: "{name}" does not run on images {side} pixels wide ({error}). '
                f"Set image_size = {config.input_size[-1]}."
            ) from None

    def forward(self, pixels: Tensor) -> Tensor:
        hidden = self.model.forward_features(self.standardise(pixels))
        pooled = self.model.forward_head(hidden)
        if getattr(self.model, "global_pool", None) == "token" and hasattr(self.model, "num_prefix_tokens"):
            return torch.cat([pooled, hidden[:, self.model.num_prefix_tokens :].mean(1)], dim=1)
        return pooled
