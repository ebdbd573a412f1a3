"""Prediction sets with guarantees, in NumPy. Calibrating a method returns the object that predicts."""

from ml_core.sets.baselines import naive, top1_random, top_k
from ml_core.sets.conditional import ByClass, ByGroup
from ml_core.sets.conformal import APS, LAC, RAPS, Conformal
from ml_core.sets.deferring import DCP, Decisions, DeferralPolicy, least_confident
from ml_core.sets.dual import DualRisk, NotCertifiedError, deferral_grid
from ml_core.sets.method import Method, Predictor, TooFewCasesWarning
from ml_core.sets.rcps import RCPS
from ml_core.sets.similar import RCPSLD, measure_shaping, set_dissimilarity
from ml_core.sets.splits import SplitResults, repeated_splits
from ml_core.sets.tuning import match_top_k, true_ranks, tune_raps

__all__ = [
    "APS",
    "DCP",
    "LAC",
    "RAPS",
    "RCPS",
    "RCPSLD",
    "ByClass",
    "ByGroup",
    "Conformal",
    "Decisions",
    "DeferralPolicy",
    "DualRisk",
    "Method",
    "NotCertifiedError",
    "Predictor",
    "SplitResults",
    "TooFewCasesWarning",
    "deferral_grid",
    "least_confident",
    "match_top_k",
    "measure_shaping",
    "naive",
    "repeated_splits",
    "set_dissimilarity",
    "top1_random",
    "top_k",
    "true_ranks",
    "tune_raps",
]
