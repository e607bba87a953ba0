"""A clip with each part of its prompt left out in turn."""

from dataclasses import replace

from sercue.results import Analysis


def omissions(clip: Analysis) -> dict[str, Analysis]:
    """By the part that is missing: "words", "context" or a cue."""
    request, found = clip.request, {}
    if request.variant != "cues":
        if clip.transcript:
            # The adapter was trained on the cues-only prompt, but that drops the context too.
            alone = request.variant == "description" and not request.context
            cues_only = replace(clip, request=replace(request, variant="cues"))
            found["words"] = cues_only if alone else replace(clip, transcript="")
        if request.context:
            found["context"] = replace(clip, request=replace(request, context=()))
    if request.variant != "text":
        for cue in (reading.cue for reading in clip.readings if reading.category):
            found[cue] = replace(clip, readings=clip.readings.with_category(cue, None))
    return found
