"""The last stage of an analysis: each wanted classifier's prediction for each clip."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sercue.classifiers.interface import Abstention, Classifier
from sercue.errors import ClipError, SercueError
from sercue.results import Analysis, Failure, Prediction, Request
from sercue.whisper.language import NAMES

_ROUNDING = 0.01  # by which probabilities may miss a sum of 1


def involved(classifiers: Mapping[str, Classifier], request: Request) -> list[Classifier]:
    """Those that the request asks for and those that they build on, where they can run."""
    asked = classifiers if request.classifiers is None else request.classifiers
    if unknown := [name for name in asked if name not in classifiers]:
        raise SercueError(f"No classifier {unknown[0]!r}. Choose from {', '.join(classifiers)}.")
    names = {*asked, *(other for name in asked for other in classifiers[name].builds_on)}
    return [
        classifier
        for name, classifier in classifiers.items()
        if name in names
        and (classifier.labels or classifier.ratings)
        and (request.audio is not None or not classifier.needs_audio)
    ]


def predict(
    classifiers: Mapping[str, Classifier], clips: Sequence[Analysis]
) -> list[Analysis | Failure]:
    """The clips have all that their classifiers need. Earlier predictions are dropped."""
    results: list[Analysis | Failure] = [
        replace(clip, predictions={}, withheld={}, prompt=None) for clip in clips
    ]
    wanted = [involved(classifiers, clip.request) for clip in clips]
    for classifier in classifiers.values():
        due = {
            place: clip
            for place, clip in enumerate(results)
            if isinstance(clip, Analysis) and classifier in wanted[place]
        }
        answers = {n: why for n, clip in due.items() if (why := _unread(classifier, clip))}
        readable = [place for place in due if place not in answers]
        found = _answers(classifier, [due[place] for place in readable]) if readable else []
        for place, answer in (*answers.items(), *zip(readable, found, strict=True)):
            results[place] = _with_answer(due[place], classifier.name, answer)
    return [_as_asked(x, classifiers) if isinstance(x, Analysis) else x for x in results]


def _unread(classifier: Classifier, clip: Analysis) -> Abstention | None:
    if not clip.language or classifier.can_read(clip):
        return None
    known = " and ".join(NAMES[code] for code in classifier.languages)
    spoken = NAMES.get(clip.language, clip.language)
    return Abstention(f"This is {spoken}, and it reads only {known}.")


def _answers(
    classifier: Classifier, clips: Sequence[Analysis]
) -> Sequence[Prediction | Abstention | ClipError]:
    try:
        answers = classifier.predict(clips)
    except ClipError as error:
        return [error] if len(clips) == 1 else [_answers(classifier, [x])[0] for x in clips]
    if len(answers) != len(clips):
        raise SercueError(
            f"{classifier.name} gave {len(answers)} predictions for {len(clips)} clips."
        )
    return [x if isinstance(x, Abstention) else _checked(classifier, x) for x in answers]


def _checked(classifier: Classifier, prediction: Prediction) -> Prediction:
    """Anyone can write a classifier, and logits taken for probabilities would pass unnoticed."""
    if not isinstance(prediction, Prediction):
        raise SercueError(
            f"{classifier.name} gave a {type(prediction).__name__}, not a Prediction."
        )
    shares = {label: float(p) for label, p in prediction.probabilities.items()}
    ratings = {scale: float(value) for scale, value in prediction.ratings.items()}
    if stray := [*(shares.keys() - classifier.labels), *(ratings.keys() - classifier.ratings)]:
        raise SercueError(f"{classifier.name} predicted {stray[0]!r}, which it does not declare.")
    adds_up = math.isclose(sum(shares.values()), 1, abs_tol=_ROUNDING)
    if classifier.labels and not (adds_up and min(shares.values()) >= 0):
        raise SercueError(
            f"{classifier.name}'s probabilities do not add up to 1. "
            "For logits, use Prediction.from_scores."
        )
    return replace(prediction, probabilities=shares, ratings=ratings)


def _with_answer(
    clip: Analysis, name: str, answer: Prediction | Abstention | ClipError
) -> Analysis | Failure:
    if isinstance(answer, ClipError):
        return Failure(clip.request, str(answer))
    if isinstance(answer, Abstention):
        return replace(clip, withheld={**clip.withheld, name: answer.reason})
    predictions = {**clip.predictions, name: answer}
    return replace(clip, predictions=predictions, prompt=clip.prompt or answer.prompt)


def _as_asked(clip: Analysis, classifiers: Mapping[str, Classifier]) -> Analysis | Failure:
    """Only the wanted classifiers, choosing among the wanted labels."""
    request, kept, withheld = clip.request, {}, dict(clip.withheld)
    for name, prediction in clip.predictions.items():
        if not request.wants(name):
            continue
        prediction = prediction.merged(request.merges)
        if request.labels and classifiers[name].renormalises:
            restricted = prediction.restricted(request.labels)
            # Left with one of a corpus's labels, it could never be wrong.
            if len(restricted.probabilities) != 1 or request.clip_id is None:
                prediction = restricted
        if prediction.probabilities or prediction.ratings:
            kept[name] = prediction
        else:
            withheld[name] = f"It outputs none of {', '.join(request.labels or ())}."
    if not kept and withheld != clip.withheld:
        wanted = ", ".join(request.labels or ())
        return Failure(request, f"The model outputs none of {wanted}. Train one that does.")
    return replace(clip, predictions=kept, withheld=withheld)
