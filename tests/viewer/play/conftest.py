import pytest


@pytest.fixture
def window(monkeypatch):
    pygame = pytest.importorskip("pygame")
    from keeneye.viewer.play.window import opened

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with opened(lambda: False) as window:
        pygame.display.set_mode((320, 180))
        yield window


@pytest.fixture
def show(window):
    """Gives a screen the waiting events and some frames, and returns the last as (x, y, 3)."""
    import pygame

    def show(screen, frames=1, steps=1):
        for _ in range(frames):
            for event in pygame.event.get():
                screen.handle(event)
            screen.frame(window._pen(), steps)
        return pygame.surfarray.array3d(pygame.display.get_surface()).astype(int)

    return show
