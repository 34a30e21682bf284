// Plays a small game in Unity's axes through the client, and throws at the first wrong result.
// Its arguments are the command that runs keeneye.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Threading;
using Keeneye;

const long Floor = 1, Thief = long.MaxValue, Guard = -2, Eye = long.MinValue;
const long Quad = 10, Skin = 11, Red = 12, Image = 13, Lamp = 14, Tuning = 15, Screen = 16, Front = 17;

var commas = (CultureInfo)CultureInfo.InvariantCulture.Clone();
(commas.NumberFormat.NumberDecimalSeparator, commas.NumberFormat.NegativeSign) = (",", "\u2212");
CultureInfo.CurrentCulture = commas;

var (events, sounds, errors) = (new List<SensorEvent>(), new List<HeardSound>(), new List<string>());
var client = new Client(new Options { Command = args, Record = "a game.keeneye" });
(double time, bool started, string stopped) = (0, false, null);
client.Started += () => started = true;
client.Happened += events.Add;
client.Heard += sounds.Add;
client.Error += errors.Add;
client.Stopped += reason => throw new Exception(reason);

// A square of 1 m whose corners run clockwise to someone who looks along +Z.
Vec3[] corners = { new(-0.5f, 0, 0), new(-0.5f, 1, 0), new(0.5f, 1, 0), new(0.5f, 0, 0) };
int[] indices = { 0, 1, 2, 0, 2, 3 };
client.Texture(Image, 1, 1, new byte[] { 255, 255, 255, 255 });
client.Material(Red, new Keys { ["color"] = new UnityEngine.Color { r = 1 }, ["texture"] = Image, ["opacity"] = 0.999 });
client.Material(Front, new Keys { ["one_sided"] = true });
client.Mesh(Quad, new Surface { Positions = corners, Indices = indices });
client.Mesh(Skin, new Surface
{
    Positions = corners, Indices = indices, Uvs = new float[8], Colors = new float[16],
    Normals = Enumerable.Repeat(new Vec3(0, 0, -1), 4).ToArray(),
    Joints = new[] { 0, 1, 1, 0 }, Weights = new float[] { 1, 1, 1, 1 },
});
var flat = new Matrix(new(60, 0, 0), new(0, 0, 60), new(0, -1, 0), new(0, 0, -30));
client.Entity(Floor, null, new Part(Quad) { Copies = new[] { flat } });
client.Entity(Thief, new Keys { ["kind"] = "player", ["name"] = "Zoë \"Z\"\\" }, new Part(Skin, Red) { Joint = 0 });
client.Entity(Guard, null);
client.Entity(Screen, null, new Part(Quad, Front));
client.Environment(new Keys { ["ambient"] = 0 });
client.Light(Lamp, "point", new Keys { ["intensity"] = 0, ["range"] = float.PositiveInfinity });
client.Profile(Tuning, new Keys { ["eye"] = new Keys { ["size"] = new[] { 64, 48 } } });
client.Sensor(Eye, Guard, new Keys { ["profile"] = Tuning, ["name"] = "Sentry" });
client.Move(Floor, Matrix.At(0, 0, 0));
client.Move(Guard, Matrix.At(0, 0, 0));
client.Move(Eye, Matrix.At(0, 1.6f, 0));
client.Move(Lamp, Matrix.At(2, 2, 3.5f));
client.Move(Thief, new UnityEngine.Matrix4x4 { m00 = 1, m11 = 1, m22 = 1, m03 = 3, m23 = 6 });
client.Pose(Thief, new[] { Matrix.At(0, 0, 0), Matrix.At(0, 0.8f, 0) });
Play(1.5);
Check(started && events.Count == 0, "nothing is seen in the dark");

client.Move(Screen, new Matrix(new(20, 0, 0), new(0, 9, 0), new(0, 0, 1), new(0, 0, 2)));
client.Dim(Lamp, new Vec3(1, 1, 1), 20);
Play(1.5);
Check(events.All(each => each.Target == 0), "the front of a one-sided screen hides");

client.Move(Screen, new Matrix(new(-20, 0, 0), new(0, 9, 0), new(0, 0, -1), new(0, 0, 2)), teleport: true);
Play(2);
var meter = client.Meters[0];
Check(client.LevelOf(Eye) == Level.Alert && meter.InSight && meter.Target == Thief, "its back does not");
Check(meter.Cause == Cause.Sight && meter.Value == 1 && Near(meter.Position, 3, 6, 0.6f), "where the thief is");

Picture picture = null;
client.View(Eye, got => picture = got);
Until(() => picture != null);
var marked = Enumerable.Range(0, 64 * 48).Where(i => picture.Marks[i] == 1).ToList();
Check(Math.Abs(marked.Average(i => i % 64) - 47.5) < 1, "+X is to the right");
Check(marked.Max(i => i / 64) - marked.Min(i => i / 64) >= 8, "the pose makes it 1.8 m tall");
Check(marked.All(i => picture.Rgb[3 * i] > 100 && picture.Rgb[3 * i + 1] < 30), "it is red");

(string sentence, byte[] png, byte[] state) = (null, null, null);
client.Explain(events.Last(each => each.Kind == EventKind.Level && each.Level == Level.Alert).Number, (words, file) => (sentence, png) = (words, file));
client.Save(got => state = got);
Until(() => png != null && state != null);
Check(sentence == "Sentry saw Zoë \"Z\"\\, and became alert." && png[1] == 'P', sentence);

client.Move(Thief, Matrix.At(0, 0, -25), teleport: true);
Play(1.5);
Check(events.Any(each => each.Kind == EventKind.Lost && each.Target == Thief), "it is lost");
Check(client.Places[0].Sensor == Eye && Near(client.Places[0].Position, 3, 6, 6), "it is searched for");

client.Order("stand_down", null, Eye);
Play(0.2);
Check(client.LevelOf(Eye) == Level.Unaware, "an order is obeyed");
client.Sound(new UnityEngine.Vector3(-4, 1, -3), 30, "gunshot", id: -7);
client.Touch(Eye, new Vec3(0.3f, 1, 0));
Play(0.1);
Check(sounds.Single() is { Sound: -7, Tag: "gunshot" } && Near(sounds[0].Position, -4, -3, 1), "a sound");
Play(0.5);
Check(events.Any(each => each.Cause == Cause.Sound && each.Tag == "gunshot"), "its event");
Check(events.Any(each => each.Cause == Cause.Touch), "a touch");

client.Restore(state);
time = 0;
Play(0.1);
Check(client.Meters.Single().Target == Thief && errors.Count == 0, "the state is restored");
client.Remove(Eye);
client.Material(Red, new Keys { ["colour"] = new Vec3(1, 0, 0) });
Play(0.1);
Check(client.Meters.Count == 0 && errors.Single().EndsWith("did you mean 'color'?"), "an error is told");
client.Dispose();
client.EndFrame(99);

// A service that the game has started by itself turns away a wrong secret.
var start = new System.Diagnostics.ProcessStartInfo(args[0], args.Skip(1).Append("serve")) { RedirectStandardOutput = true };
start.Environment["KEENEYE_SECRET"] = "a secret of the game's own";
var own = System.Diagnostics.Process.Start(start);
ushort port = ushort.Parse(own.StandardOutput.ReadLine()[5..]);

foreach (var (options, words) in new[]
{
    (new Options { Command = new[] { "./no-such-program" } }, "cannot start ./no-such-program"),
    (new Options { Command = args, Record = "a.txt" }, "status 1. error: the file to record to must end"),
    (new Options { Port = port, Secret = "another secret" }, $"no keeneye answers on port {port}"),
})
{
    (client, stopped) = (new Client(options), null);
    client.Stopped += reason => stopped = reason;
    Until(() => stopped != null);
    client.EndFrame(0);
    Check(stopped.Contains(words), stopped);
}
new Client(new Options { Port = port, Secret = start.Environment["KEENEYE_SECRET"] }).Dispose();
own.WaitForExit();
Check(own.ExitCode == 0, "the right secret is let in, and the service ends with its client");
Console.WriteLine("done");

void Play(double seconds)
{
    for (int i = 0; i < Math.Round(10 * seconds); i++)
    {
        client.EndFrame(time += 0.1);
        Until(() => client.Time == time);
    }
}

void Until(Func<bool> done)
{
    for (client.Poll(); !done(); client.Poll()) Thread.Sleep(2);
}

void Check(bool holds, string what)
{
    if (!holds) throw new Exception($"not so: {what}. {string.Join(" ", errors)}");
}

static bool Near(Vec3 place, float x, float z, float within) => MathF.Abs(place.X - x) < within && MathF.Abs(place.Z - z) < within;
