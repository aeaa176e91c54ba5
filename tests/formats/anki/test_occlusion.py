import re
from datetime import timedelta

import pytest
from PIL import ExifTags, Image

from quizapp.formats.anki.occlusion import OcclusionConverter
from tests.formats.anki.driver import list_card_data, run_import
from tests.formats.anki.occlusion_notes import add_addon_note, add_native_note, format_mask_svg, write_media

PICTURE, ASKED, OTHER = (0, 0, 255), (255, 142, 142), (255, 235, 162)
ORANGE, YELLOW = (255, 165, 0), (255, 255, 0)
LEFT_BOX, RIGHT_BOX, LEFT_POINT, RIGHT_POINT = (20, 20, 60, 40), (120, 20, 60, 40), (50, 40), (150, 40)
LEFT_RECT, RIGHT_RECT = (f"rect:left={left}:top=.2:width=.3:height=.4" for left in (".1", ".6"))
QUESTION_SVG = format_mask_svg([(LEFT_BOX, "orange"), (RIGHT_BOX, "yellow")])
ANSWER_SVG = format_mask_svg([(RIGHT_BOX, "yellow")])


@pytest.fixture
def picture():
    return Image.new("RGB", (200, 100), PICTURE)


def load_side_images(collection):
    """Return the front and back image of each card, which must have exactly one on each side."""

    def load_image(markdown):
        [target] = re.findall(r"!\[\]\((.*?)\)", markdown)
        with Image.open(collection.paths.decks_directory / target) as image:
            return image.convert("RGB")

    return [(load_image(card["question"]), load_image(card["answer"])) for card in list_card_data(collection)]


def read_colors(collection, *points):
    return [[[side.getpixel(point) for point in points] for side in card] for card in load_side_images(collection)]


def list_side_texts(collection):
    sides = [(card["question"], card["answer"]) for card in list_card_data(collection)]
    return [tuple(re.sub(r"!\[\]\(.*?\)|\\", "", side).split() for side in card) for card in sides]


@pytest.mark.parametrize(("suffix", "other"), [("", PICTURE), (":oi=1", OTHER), (":hideinactive=true", OTHER)])
def test_other_masks_are_drawn_only_in_hide_all_mode(anki, collection, picture, suffix, other):
    add_native_note(anki, picture, [(1, LEFT_RECT + suffix), (2, RIGHT_RECT + suffix)])
    assert not run_import(collection, anki.export_package()).warnings
    assert read_colors(collection, LEFT_POINT, RIGHT_POINT) == [
        [[ASKED, other], [PICTURE, other]],
        [[other, ASKED], [other, PICTURE]],
    ]


def test_shapes_have_ankis_geometry(anki, collection, picture):
    cases = [  # a shape, a point inside it, and a point just outside
        ("ellipse:left=.1:top=.2:rx=.2:ry=.3", (60, 50), (24, 24)),
        ("polygon:left=.5:top=.5:points=.1,.1 .5,.1 .1,.5", (110, 58), (170, 85)),
        ("polygon:points=.1,.1 .5,.1 .1,.5", (30, 18), (10, 5)),
        ("rect:left=.5:top=.1:width=.3:height=.2:angle=2500", (90, 60), (130, 20)),  # a quarter turn about its corner
        ("rect:left=120.00:top=20.00:width=60.00:height=40.00", (170, 50), (110, 50)),  # in pixels
        ("rect:left=-.1:top=.8:width=2.5:height=.5", (195, 95), (100, 70)),  # past the edges
    ]
    add_native_note(anki, picture, [(number, case[0]) for number, case in enumerate(cases, 1)])
    run_import(collection, anki.export_package())
    for (front, back), (_, inside, outside) in zip(load_side_images(collection), cases, strict=True):
        assert [front.getpixel(inside), front.getpixel(outside), back.getpixel(inside)] == [ASKED, PICTURE, PICTURE]


def test_grouped_shapes_are_one_card_and_labels_are_on_both_sides(anki, collection, picture):
    label = r"text:left=.05:top=.7:text=A\: &lt;b&gt;:scale=1:fs=.2:fill=#00ff00"
    add_native_note(anki, picture, [(1, LEFT_RECT), (1, RIGHT_RECT), (0, label)])
    run_import(collection, anki.export_package())
    assert read_colors(collection, LEFT_POINT, RIGHT_POINT) == [[[ASKED, ASKED], [PICTURE, PICTURE]]]
    for side in load_side_images(collection)[0]:
        assert {(0, 255, 0), (255, 255, 255)} <= {color for _, color in side.crop((10, 68, 90, 95)).getcolors(9999)}


def test_masks_are_placed_on_the_upright_photograph(anki, collection):
    stored = Image.new("RGB", (100, 200), "white")
    stored.paste("black", (0, 100, 100, 200))  # the left half, once it is turned clockwise
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    add_native_note(anki, stored, [(1, LEFT_RECT)], image_name="photo.jpg", exif=exif)
    run_import(collection, anki.export_package())
    [(front, back)] = load_side_images(collection)
    assert front.size == (200, 100)
    assert front.getpixel(LEFT_POINT) == pytest.approx(ASKED, abs=4)
    assert back.getpixel(LEFT_POINT) == pytest.approx((0, 0, 0), abs=4)


def test_native_cards_keep_their_text_and_schedules(anki, collection, picture):
    note = add_native_note(anki, picture, [(1, LEFT_RECT), (3, RIGHT_RECT)], "Heart", "Extra", "Comment")
    anki.set_review_state(note.cards()[1], due_in_days=9, interval_days=20, history=[(11, 3, 8)])
    path = anki.export_package()
    assert run_import(collection, path).review_count == 1
    assert list_side_texts(collection) == [(["Heart"], ["Extra", "Comment"])] * 2
    assert [card["due"] for card in list_card_data(collection)] == [None, anki.today + timedelta(9)]
    result = run_import(collection, path)
    assert (result.added_card_count, result.media_file_count, result.changes) == (0, 0, [])


@pytest.mark.parametrize("scale", [1, 6])
def test_addon_masks_are_drawn_at_the_size_of_the_image(anki, collection, picture, scale):
    add_addon_note(anki, picture.resize((200 * scale, 100 * scale)), QUESTION_SVG, ANSWER_SVG, "Flower", "Male part")
    assert not run_import(collection, anki.export_package()).warnings
    points = [(x * scale, y * scale) for x, y in (LEFT_POINT, RIGHT_POINT, (100, 90))]
    assert read_colors(collection, *points) == [[[ORANGE, YELLOW, PICTURE], [PICTURE, YELLOW, PICTURE]]]
    assert list_side_texts(collection) == [(["Flower"], ["Remarks", "Male", "part"])]


def test_overlay_with_other_field_names_is_recognized_by_its_file_names(anki, collection, picture):
    side = '<div style="position: absolute">{{%s}}</div>{{Bild}}'
    anki.add_note_type("Old", ["Frage", "Antwort", "Bild"], [(side % "Frage", side % "Antwort")])
    files = [("1_Q 0.svg", QUESTION_SVG), ("1_A 0.svg", ANSWER_SVG), ("1.png", picture)]
    anki.add_note(*(write_media(anki, *file) for file in files), note_type_name="Old")
    run_import(collection, anki.export_package())
    assert read_colors(collection, LEFT_POINT) == [[[ORANGE], [PICTURE]]]


def test_card_whose_mask_cannot_be_drawn_is_skipped_and_listed(anki, collection, picture):
    external_mask = '<svg width="200" height="100"><image href="figure.png" width="200" height="100"/></svg>'
    for mask in (None, "<svg", format_mask_svg([]), external_mask, format_mask_svg([(LEFT_BOX, "red")], (90, 90))):
        add_addon_note(anki, picture, mask, ANSWER_SVG)
    for shape in ("star:left=.1", "rect:left=.1:top=.1:width=nan:height=.1", "rect:left=1.5:top=0:width=.1:height=.1"):
        add_native_note(anki, picture, [(1, shape)])
    add_native_note(anki, None, [(1, LEFT_RECT)], image_name="missing.png")
    add_native_note(anki, "not an image", [(1, LEFT_RECT)], image_name="damaged.png")
    anki.add_note_type("Closet", ["Image", "Masks"], [("{{Image}}{{Masks}}<script>closet()</script>", "{{Image}}")])
    anki.add_note('<img src="figure.png">', "[[rect1::1,2,30,40]]", note_type_name="Closet")
    add_addon_note(anki, picture, QUESTION_SVG, None)  # the back needs no mask
    result = run_import(collection, anki.export_package())
    assert [warning.is_skipped for warning in result.warnings] == [True] * 11
    assert {"“f3a9-ao-1-Q.svg”", "“missing.png”, mask 1"} <= {warning.location for warning in result.warnings}
    assert read_colors(collection, LEFT_POINT, RIGHT_POINT) == [[[ORANGE, YELLOW], [PICTURE, PICTURE]]]


def test_image_past_pixel_limit_is_skipped_without_decoding(anki, collection, monkeypatch):
    add_native_note(anki, Image.new("1", (8000, 7000)), [(1, LEFT_RECT)])
    add_addon_note(anki, Image.new("1", (8000, 7000)), QUESTION_SVG, ANSWER_SVG)
    anki.add_note("q", "a")
    monkeypatch.delattr("quizapp.formats.anki.occlusion_images._decode_image")
    warnings = run_import(collection, anki.export_package()).warnings
    assert [warning.is_skipped and "over 50 million pixels" in warning.reason for warning in warnings] == [True] * 2


def test_importing_again_repairs_uncovered_card_and_keeps_its_due_date(anki, collection, picture, monkeypatch):
    note = add_addon_note(anki, picture, QUESTION_SVG, ANSWER_SVG)
    anki.set_review_state(note.cards()[0], due_in_days=9, interval_days=20)
    path = anki.export_package()
    with monkeypatch.context() as patch:  # as version 0.1.0 did
        patch.setattr(OcclusionConverter, "add_cards", lambda *arguments: ({}, arguments[-1]))
        run_import(collection, path)
    [old_card] = list_card_data(collection)
    assert "figure.png" in old_card["answer"]
    assert run_import(collection, path).updated_note_count == 1
    assert read_colors(collection, LEFT_POINT) == [[[ORANGE], [PICTURE]]]
    assert [card["due"] for card in list_card_data(collection)] == [anki.today + timedelta(9)]
