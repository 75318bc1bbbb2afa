"""What CLIP is asked about a photo: for each question, captions that mean yes and that mean no."""

_ARTWORK = (
    "a book cover with a title",
    "a poster with text",
    "an album cover",
    "a magazine cover",
    "a flyer",
    "the cover of a cookbook or a manual",
    "a scan of a painting",
    "an art print",
)
_PHOTOGRAPHS = (
    "a photo of an object",
    "a product photo",
    "a photo of a product on a plain background",
    "a photo of a printed package",
    "a photo of printed clothing",
    "a snapshot of something in a room",
    "a photo taken outdoors",
    "a photo of a person",
    "a photo of an animal",
    "a photo of a vehicle in a street",
    "a photo of a box on a table",
)
_CLEAR = (
    "an object made of clear glass",
    "an object made of transparent plastic",
    "an empty glass jar",
    "a clear glass bottle",
    "a drinking glass",
    "a glass case",
    "glasses with clear lenses",
    "a glass table",
)
_MATERIALS = (
    "white plastic",
    "black plastic",
    "metal",
    "wood",
    "fabric",
    "leather",
    "ceramic",
    "paper",
)
_OPAQUE = (
    *(f"an object made of {material}" for material in _MATERIALS),
    "a white plastic bottle",
    "a metal flask",
    "a white jar of cream",
    "a porcelain mug",
    "a plant",
    "an electronic device",
    "a lamp",
    "a shoe",
    "a bag",
    "furniture",
    "a toy",
)

QUESTIONS = {
    "artwork": (_ARTWORK, _PHOTOGRAPHS),
    "glass": (
        tuple(f"a photo of {thing}" for thing in _CLEAR),
        tuple(f"a photo of {thing}" for thing in _OPAQUE),
    ),
}
