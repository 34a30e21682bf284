"""The bundle's program: the `keeneye` command, with no subcommand but `serve`."""

from keeneye.cli.main import app, main
from keeneye.cli.serve import serve

app.registered_commands = [each for each in app.registered_commands if each.callback is serve]
app.info.help = "The senses of a game's guards. The game starts this program by itself."
main()
