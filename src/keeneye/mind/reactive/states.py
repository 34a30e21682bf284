"""The six states of Enrique, Watt, Maddock and Policarpo, which follow from health and ammo."""

WANTS: dict[int, tuple[str, ...]] = {
    1: (),
    2: ("health",),
    3: ("ammo",),
    4: ("health", "ammo"),
    5: ("ammo",),
    6: ("health",),
}
DESPERATE = (5, 6)  # He runs, and away from a fight.


def state_of(health: float, ammo: float, upper: float, lower: float) -> int:
    """1 to 6. A value that is exactly at a threshold is between the two."""
    if health < lower:
        return 6
    if ammo < lower:
        return 5
    return 1 + (health <= upper) + 2 * (ammo <= upper)
