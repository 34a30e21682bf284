"""Runs `work(shared, job)` over many jobs, on many cores, and resumes after an interruption.

    def measure(world, places):  # at the top level of a module, so that workers can import it
        return np.array([...])

    with Farm() as farm:  # A command uses `keeneye.cli.farming.opened`.
        harvest = farm.run(measure, world, chunks, journal=out / "audit.journal")
        write_report(harvest.whole())

`Farm.run` gives the rules. `fresh_copy` is for work that must change a shared world.
"""

from keeneye.sim.farm.batch import Farm, Harvest
from keeneye.sim.farm.parcel import fresh_copy

__all__ = ["Farm", "Harvest", "fresh_copy"]
