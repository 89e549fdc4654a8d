"""The size of the request, and its images and documents."""

from collections.abc import Iterator

from inspector.engine.calls.hashed import length_of
from inspector.engine.calls.request import block_path
from inspector.engine.jsondata import Json, as_dict, as_text
from inspector.engine.validation.outline import Subject
from inspector.engine.validation.problem import Problem, error, quoted

_MB = 1024 * 1024  # The larger reading of the limits, so that no request is refused wrongly.
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_MOST_IMAGES, _MOST_IMAGES_SMALL_CONTEXT, _SMALL_CONTEXT = 600, 100, 200_000
_LONGEST_SIDE, _LONGEST_SIDE_OF_MANY, _MANY_IMAGES = 8000, 3000, 20


def limit_problems(subject: Subject) -> Iterator[Problem]:
    platform = subject.platform
    size = subject.size + sum([len(part.blocks[0].data) for part in subject.request.tools + subject.request.system])
    # Digests take more room than short lines do.
    if size > platform.max_request_mb * _MB and not (subject.call.batch or subject.call.hashed_with):
        advice = f"The request has {size / _MB:.0f} MB, and {platform.name} takes {platform.max_request_mb}. Send less."
        yield error("too_large", "", advice)
    if not (media := [(index, *item) for index, outline in subject.unusual for item in outline.media]):
        return
    images = sum(item["type"] == "image" for _, _, item, _ in media)
    window = subject.model.context_window
    most = _MOST_IMAGES_SMALL_CONTEXT if window and window <= _SMALL_CONTEXT else _MOST_IMAGES
    if images > most:
        advice = f"There are {images:,} images, and {subject.model_label} takes {most}. Drop old ones, many at a time."
        yield error("too_large", "messages", advice, sure=subject.model.is_sure("context_window"))
    for index, block, item, side in media:
        source = as_dict(item.get("source"))
        if source.get("type") == "url" and not platform.url_sources:
            advice = f"{platform.name} fetches no URLs. Send the file as base64."
            yield error("feature_unsupported", block_path("messages", index, block), advice)
        elif item["type"] == "image" and source.get("type") == "base64":
            for advice in _image_advice(subject, source, side, images):
                yield error("image", block_path("messages", index, block), advice)


def _image_advice(subject: Subject, source: Json, side: int, images: int) -> Iterator[str]:
    data = as_text(source.get("data"))
    if source.get("media_type") not in _IMAGE_TYPES:
        yield f"An image must be JPEG, PNG, GIF or WebP, not {quoted(source.get('media_type'))}. Convert it."
    if length_of(data) > subject.platform.max_image_mb * _MB:
        yield f"{subject.platform.name} takes {subject.platform.max_image_mb} MB of base64 an image. Shrink this one."
    longest = _LONGEST_SIDE_OF_MANY if images > _MANY_IMAGES else _LONGEST_SIDE
    if side > longest:
        when = f" with more than {_MANY_IMAGES} images" * (images > _MANY_IMAGES)
        yield f"An image's side is limited to {longest:,} pixels{when}. Shrink this one."
