"""Orders of conditions in which neither position nor what came before favours any of them."""


def williams_orders(conditions: int) -> list[list[int]]:
    """A Williams (1949) square: each condition is equally often in each position, and after each other one.

    That takes as many orders as there are conditions if their number is even, and otherwise twice as many.

    >>> williams_orders(4)
    [[0, 1, 3, 2], [1, 2, 0, 3], [2, 3, 1, 0], [3, 0, 2, 1]]
    """
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(conditions)]
    orders = [[(entry + shift) % conditions for entry in first] for shift in range(conditions)]
    if conditions % 2 and conditions > 1:
        orders += [order[::-1] for order in orders]
    return orders
