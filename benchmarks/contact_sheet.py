"""Pictures laid out under their names, to be judged by eye."""

from PIL import Image, ImageDraw, ImageFont

GROUND = 40, 120, 150


def on_colour(view):
    """A cut-out at full size, on a colour that shows both white and dark leftovers."""
    bounds = view.bounds.grown(8, view.matte.shape[::-1])
    cutout = Image.fromarray(view.picture().channels()[bounds.slices])
    return Image.alpha_composite(Image.new("RGBA", cutout.size, GROUND), cutout).convert("RGB")


def save_sheets(pictures, folder, columns=4, rows=3, cell=(400, 400)):
    """Each picture at full size in `folder`, and sheets of them all beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    named, font = list(pictures.items()), ImageFont.load_default(14)
    for page, start in enumerate(range(0, len(named), columns * rows), start=1):
        sheet = Image.new("RGB", (columns * cell[0], rows * cell[1]), GROUND)
        for n, (name, picture) in enumerate(named[start : start + columns * rows]):
            picture.save(folder / f"{name}.png", compress_level=1)
            small, corner = picture.copy(), (n % columns * cell[0], n // columns * cell[1])
            small.thumbnail((cell[0] - 4, cell[1] - 4), Image.Resampling.LANCZOS)
            sheet.paste(small, corner)
            ImageDraw.Draw(sheet).text(
                corner, name, "yellow", font, stroke_width=1, stroke_fill="black"
            )
        sheet.save(folder.with_name(f"{folder.name}-{page}.png"))
