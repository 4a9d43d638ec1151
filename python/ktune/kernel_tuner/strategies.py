"""Kernel Tuner's strategies. Each attribute, such as `strategies.pso`, stands for its name."""

NAMES = (
    "adaptive_tabu_greywolf",
    "basinhopping",
    "bayes_opt",
    "brute_force",
    "diff_evo",
    "dual_annealing",
    "firefly_algorithm",
    "genetic_algorithm",
    "greedy_ils",
    "greedy_mls",
    "hybrid_vndx",
    "minimize",
    "mls",
    "nsga2",
    "nsga3",
    "ordered_greedy_mls",
    "pso",
    "pyatf_strategies",
    "random_sample",
    "simulated_annealing",
    "skopt",
)


def __getattr__(name: str) -> str:
    if name not in NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return name
