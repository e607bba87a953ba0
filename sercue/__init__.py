"""See how a voice carries emotion, and why a model got it wrong.

clip = sercue.analyze("call.wav")
run = sercue.evaluate("IEMOCAP_full_release", labels="iemocap4", predictions={"mine": frame})
sercue.explore(run)
"""

import os
from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from sercue.classifiers.interface import Abstention, Classifier, Trainable
    from sercue.classifiers.registry import register, unregister
    from sercue.errors import SercueError
    from sercue.evaluation.runs import Run
    from sercue.notebook import analyze, crossvalidate, evaluate, explore
    from sercue.results import Analysis, Prediction

__version__ = "0.5.0"
__all__ = [
    "Abstention", "Analysis", "Classifier", "Prediction", "Run", "SercueError", "Trainable",
    "analyze", "crossvalidate", "evaluate", "explore", "register", "unregister",
]  # fmt: skip

# ONNX Runtime would report to Microsoft. It reads this once, when it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A name's module is imported when it is first used, so that `import sercue` is instant.
_HOMES = {
    "classifiers.interface": ("Abstention", "Classifier", "Trainable"),
    "classifiers.registry": ("register", "unregister"),
    "errors": ("SercueError",),
    "evaluation.runs": ("Run",),
    "notebook": ("analyze", "crossvalidate", "evaluate", "explore"),
    "results": ("Analysis", "Prediction"),
}
__getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs=_HOMES)
