"""Refuses options that do not suit the method or the tags, before any work is done."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..errors import ModelError
from ..options import MAX_CONTEXT, MAX_OUTPUTS, Options
from . import METHODS


def checked_options(tags: Sequence[str], options: Options) -> Options:
    if options.method == "auto" and options.limits == "theory":
        options = replace(options, method="pca")
    if options.method not in METHODS:
        raise ModelError(f"method is {options.method!r}; use one of {', '.join(METHODS)}.")
    method = METHODS[options.method]
    if options.expansion not in method.expansions:
        takers = [name for name, other in METHODS.items() if options.expansion in other.expansions]
        raise ModelError(
            f"{options.method} takes no {options.expansion} expansion; "
            f"leave it out, or use {' or '.join(takers)}."
        )
    if not len(tags) or not all(isinstance(tag, str) for tag in tags):
        raise ModelError("There must be at least one tag, and each needs a name in text.")
    if repeated := [tag for tag, count in Counter(tags).items() if count > 1]:
        raise ModelError(f"The tag {repeated[0]!r} appears more than once; give each column its own name.")
    needed = method.outputs
    if options.outputs and not needed:
        raise ModelError(f"{options.method} treats all tags alike and takes no outputs; leave them out.")
    if needed and not options.outputs:
        raise ModelError(f"{options.method} relates the other tags to quality tags; name those in `outputs`.")
    if unknown := [tag for tag in options.outputs if tag not in tags]:
        raise ModelError(f"`outputs` names {unknown[0]!r}, which is not among the tags to train on.")
    if len(set(options.outputs)) < len(options.outputs):
        raise ModelError("`outputs` names a tag more than once; name each once.")
    if len(options.outputs) > MAX_OUTPUTS:
        raise ModelError(f"`outputs` names {len(options.outputs)} tags; name at most {MAX_OUTPUTS}.")
    if len(options.outputs) == len(tags):
        raise ModelError("Every tag is among the `outputs`; leave some to relate them to.")
    if options.context:
        _check_context(tags, options)
    return options


def _check_context(tags: Sequence[str], options: Options) -> None:
    context = options.context
    if unknown := [tag for tag in context if tag not in tags]:
        raise ModelError(
            f"`context` names {unknown[0]!r}, which is not among the tags to train on; "
            "check its spelling, and that it is not excluded."
        )
    if len(set(context)) < len(context):
        raise ModelError("`context` names a tag more than once; name each once.")
    if both := [tag for tag in context if tag in options.outputs]:
        raise ModelError(f"{both[0]!r} is in both `context` and `outputs`; keep it in one.")
    if len(context) + len(options.outputs) == len(tags):
        but = " but the outputs" if options.outputs else ""
        raise ModelError(f"Every tag{but} is context; leave some to be watched.")
    if len(context) > MAX_CONTEXT:
        raise ModelError(f"`context` names {len(context)} tags; name at most {MAX_CONTEXT}.")
    if METHODS[options.method].outputs == "predicted":
        raise ModelError(
            f"{options.method} predicts from all the readings as they are, and takes no context; "
            "leave it out, or use another method."
        )
