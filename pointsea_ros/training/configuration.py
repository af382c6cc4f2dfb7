"""The network that a recipe asks for, fitted to the data that it will learn from."""

from dataclasses import replace

from pointsea_ros.models import PRESETS, Config, PointSeaConfig
from pointsea_ros.models.presets import DEFAULT
from pointsea_ros.settings import updated
from pointsea_ros.training.benchmarks import benchmark_named
from pointsea_ros.training.recipe import Recipe


def config_for(recipe: Recipe) -> Config:
    if recipe.preset not in PRESETS:
        raise ValueError(f"there is no preset '{recipe.preset}' among {', '.join(PRESETS)}")
    preset = PRESETS[recipe.preset]
    fitted = _for_benchmark(preset, recipe.benchmark) if recipe.benchmark else _for_scans(preset)
    if recipe.classes:
        names = tuple(name.strip() for name in recipe.classes.split(","))
        if recipe.preset != "scene" or len(set(names)) != len(names) or not 1 < len(names) < 200:
            raise ValueError("classes are 2 to 199 different names, for the preset 'scene'")
        fitted = updated(fitted, {"class_names": names})
    config = updated(fitted, recipe.model)
    check_fit(config, recipe)
    return config


def check_fit(config: Config, recipe: Recipe) -> None:
    """Whether the recipe's data can teach such a network."""
    if not recipe.benchmark:
        if config.convention or config.missing_part:
            raise ValueError(f"this model learns from a benchmark, such as '{config.convention}'")
        return
    kind = benchmark_named(recipe.benchmark)
    if config.missing_part and not kind.crops:
        raise ValueError(
            f"a model of the missing part learns from crops, which {recipe.benchmark} lacks"
        )
    kind.check(config)


def _for_benchmark(preset: Config, name: str) -> Config:
    kind = benchmark_named(name)
    if not isinstance(preset, PointSeaConfig):
        return replace(preset, convention=kind.convention)
    return replace(
        preset,
        convention=kind.convention,
        class_names=kind.class_names,
        context_size=0,
        surface_head=False,
    )


def _for_scans(preset: Config) -> Config:
    """The preset's sizes, with the default model's frame, context and surface head."""
    if not isinstance(preset, PointSeaConfig) or preset.missing_part or not preset.convention:
        return preset
    return replace(
        preset,
        convention="",
        context_size=DEFAULT.context_size,
        view_distance=DEFAULT.view_distance,
        surface_head=True,
    )
