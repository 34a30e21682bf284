"""The pages that stop the game: the briefing, the pause, and the endings."""

from keeneye.samples.stealth.rules import StealthGame
from keeneye.samples.stealth.story import CAPTURE, Detection, Story
from keeneye.viewer.drawing import ALARM_COLORS
from keeneye.viewer.play.hud import CONTROLS, guard_name, objective, with_article
from keeneye.viewer.play.pen import FAINT, GOLD, INK, RED, Pen, surface_of_colors
from keeneye.viewer.sheets.explain import explanation
from keeneye.viewer.sheets.sheet import Swatches

_HINTS = (
    "Guards see you only if you differ from what is behind you. Your shadow counts.",
    "Keep to the dark. But they notice your torch's beam, and a lamp that goes out.",
    "Running is loud, and sound goes round corners. A bottle lures them, but not for ever.",
)
_EXIT_KEYS = (("R", "try again"), ("Q", "quit"))
_CAUSES = {
    "sight": "saw you",
    "shadow": "saw your shadow",
    "light": "saw the light change",
    "sound": "heard a noise",
    "touch": "felt you",
    "clue": "found something amiss",
    "ally": "heard the alarm",
    "order": "was given an order",
    CAPTURE: "laid hands on you",
}
_TAGS: dict[tuple[str, str | None], str] = {
    ("sight", "movement"): "saw something move",
    ("sight", "glimpse"): "glimpsed something",
    ("light", "beam"): "saw a beam of light",
    ("light", "glare"): "saw your torch",
    ("light", "lamp"): "saw a light go out",
    ("light", "flash"): "saw a light come on",
    ("sound", "footstep"): "heard your steps",
    ("sound", "door"): "heard a door",
    ("sound", "bottle"): "heard a bottle smash",
    ("clue", "door"): "found a door open",
    ("clue", "lamp"): "found a lamp out",
    ("clue", "theft"): "missed the treasure",
}
_ADVICE = {
    "sound": "Running is loud. Crouch to move in silence.",
    "light": "Point your torch where no guard is looking, and put lamps out behind their backs.",
    "clue": "Guards notice an open door, a lamp that is out, and a treasure that has gone.",
    CAPTURE: "A guard needs no light to catch you at arm's length.",
}
_USUAL_ADVICE = "Keep to the dark, keep low, and stand still when a guard looks your way."
_MAX_DETECTIONS = 5  # lines of the story
_MAX_PANELS = 4


def draw_briefing(pen: Pen, game: StealthGame, title: str, *, begun: bool) -> None:
    """Draws the page shown before the game and while it is paused."""
    x, top = pen.width / 2, pen.height / 2 - 270
    now, then = objective(game)
    pen.darken(110)
    pen.panel((x - 400, top, 800, 540), 215, radius=16)
    pen.text(
        "Paused" if begun else title, (x, top + 24), 48, GOLD, anchor=0.5, max_width=740, bold=True
    )
    pen.text(f"{now}. {then}.", (x, top + 100), 24, anchor=0.5, max_width=760)
    for row, hint in enumerate(_HINTS if game.guards else ["Nobody is on guard here."]):
        pen.text(hint, (x, top + 150 + 27 * row), 18, FAINT, anchor=0.5)
    for index, (key, does) in enumerate(CONTROLS):
        left, y = x - 270 + 320 * (index // 5), top + 250 + 34 * (index % 5)
        pen.key(key, (left, y))
        pen.text(does, (left + (140, 70)[index // 5], y), 19)
    pen.box((x - 190, top + 430, 380, 48), GOLD, 24, 2)
    words = f"Click or press Enter to {'go on' if begun else 'start'}"
    pen.text(words, (x, top + 440), 22, GOLD, anchor=0.5, bold=True)
    pen.keys(_EXIT_KEYS[not begun :], top + 496)


def draw_ending(pen: Pen, game: StealthGame, story: Story) -> None:
    """Draws the page shown when the player has won or lost."""
    pen.darken(228 if game.outcome == "caught" else 110)
    if game.outcome == "caught":
        _draw_caught(pen, story)
        pen.keys(_EXIT_KEYS, pen.height / 2 + 318, 19)
        return
    peaks = sorted(game.peaks.items(), key=lambda each: -each[1])[:6]
    won, height = game.outcome == "escaped", 240 + 34 * len(peaks) + 30 * bool(peaks)
    x, top = pen.width / 2, (pen.height - height) / 2
    pen.panel((x - 330, top, 660, height), 215, radius=16)
    color = ALARM_COLORS["unaware"] if won else RED
    pen.text("YOU GOT AWAY" if won else "YOU FELL", (x, top + 26), 52, color, anchor=0.5, bold=True)
    loot = game.taken[0] if len(game.taken) == 1 else f"{len(game.taken)} treasures"
    lead = f"With the {loot}, in" if game.taken and won else "After"
    words = f"{lead} {game.simulation.time:.0f} seconds"
    pen.text(words, (x, top + 102), 24, anchor=0.5, max_width=620)
    if peaks:
        pen.text("THE MOST THAT EACH SUSPECTED", (x, top + 160), 14, FAINT, anchor=0.5, bold=True)
    for row, (guard, peak) in enumerate(peaks):
        y = top + 190 + 34 * row
        pen.text(guard_name(guard), (x - 90, y), 18, anchor=1, max_width=200)
        pen.bar((x - 70, y + 8, 220, 8), peak, GOLD)
        pen.text(f"{peak:.0%}", (x + 162, y), 18, FAINT)
    pen.keys((("R", "play again"), _EXIT_KEYS[1]), top + height - 52, 19)


def _draw_caught(pen: Pen, story: Story) -> None:
    """Draws the page that explains why the player was caught."""
    blamed = story.giveaway
    assert blamed is not None
    left, top = pen.width / 2 - 590, pen.height / 2 - 340
    width = pen.text("CAUGHT", (left, top), 52, RED, bold=True)
    words = f"{caption_of(blamed)} at {blamed.time:.1f} s"
    pen.text(words, (left + width + 24, top + 4), 26, max_width=900)
    pen.text(_ADVICE.get(blamed.cause, _USUAL_ADVICE), (left + width + 24, top + 38), 18, FAINT)

    _, _, panels, table = explanation(blamed.evidence)
    for index, panel in enumerate(panels[:_MAX_PANELS]):
        x = left + 299 * index
        pen.text(panel.title, (x, top + 86), 15, max_width=283)
        pen.framed(surface_of_colors(panel.pixels), (x, top + 110), 283)
        for words, color in [
            e for k in panel.legends if isinstance(k, Swatches) for e in k.entries
        ]:
            red, green, blue = (round(255 * each) for each in color)
            pen.box((x, top + 333, 10, 10), (red, green, blue), 2)
            x += 22 + pen.text(words, (x + 13, top + 329), 13, FAINT)

    pen.text("WHAT HAPPENED", (left, top + 362), 14, GOLD, bold=True)
    told = story.detections
    shown = [*told[: _MAX_DETECTIONS - 2], blamed, told[-1]]
    for row, each in enumerate(each for each in told if any(each is e for e in shown)):
        y = top + 388 + 46 * row
        pen.text(f"{each.time:.1f} s", (left + 58, y), 17, FAINT, anchor=1)
        pen.text(caption_of(each), (left + 70, y), 17, INK, max_width=330, bold=each is blamed)
        if each.cause != CAPTURE:
            pen.text(f"level: {each.level}", (left + 70, y + 21), 15, ALARM_COLORS[each.level])

    x, y = left + 430, top + 388
    pen.text("WHAT THE GUARD SENSED", (x, top + 362), 14, GOLD, bold=True)
    for reason in table:
        if y < top + 620:
            pen.text(reason.label, (x, y), 16, max_width=135)
            pen.text(reason.figure, (x + 190, y), 16, GOLD, anchor=1)
            y += pen.paragraph(reason.sentence, (x + 206, y + 1), 544, 14, FAINT) + 6


def caption_of(detection: Detection) -> str:
    """Such as "The sentry heard a bottle smash"."""
    _, guard, _, cause, tag, _ = detection
    return f"{with_article(guard, 'The')} {_TAGS.get((cause, tag)) or _CAUSES[cause]}"
