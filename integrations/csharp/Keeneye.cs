// A client of `keeneye serve`, for .NET Standard 2.1. Copy this one file into your project.
// See docs/guides/engines.md, and docs/formats/protocol.md for the keys of each message.
// MIT licence.

#nullable enable

using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Runtime.InteropServices;
using System.Security.Cryptography;
using System.Text;
using System.Threading;

namespace Keeneye
{
    public enum Level : byte { Unaware, Curious, Searching, Alert }

    public enum Cause : byte { None, Sight, Shadow, Light, Sound, Touch, Clue, Ally, Order }

    public enum EventKind : byte { Noticed, Lost, Forgotten, Level }

    /// <summary>A position, direction or colour, in the game's own axes and units.</summary>
    public struct Vec3
    {
        public float X, Y, Z;

        public Vec3(float x, float y, float z) { X = x; Y = y; Z = z; }

        public override string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z})");

#if UNITY_5_3_OR_NEWER
        public static implicit operator Vec3(UnityEngine.Vector3 v) => new Vec3(v.x, v.y, v.z);
        public static implicit operator UnityEngine.Vector3(Vec3 v) => new UnityEngine.Vector3(v.X, v.Y, v.Z);
#endif
    }

    /// <summary>A transform: where it takes each axis, and the origin.</summary>
    public struct Matrix
    {
        public Vec3 X, Y, Z, Origin;

        public Matrix(Vec3 x, Vec3 y, Vec3 z, Vec3 origin) { X = x; Y = y; Z = z; Origin = origin; }

        /// <summary>Only moves.</summary>
        public static Matrix At(float x, float y, float z) =>
            new Matrix(new Vec3(1, 0, 0), new Vec3(0, 1, 0), new Vec3(0, 0, 1), new Vec3(x, y, z));

#if UNITY_5_3_OR_NEWER
        public static implicit operator Matrix(UnityEngine.Matrix4x4 m) => new Matrix(
            new Vec3(m.m00, m.m10, m.m20), new Vec3(m.m01, m.m11, m.m21),
            new Vec3(m.m02, m.m12, m.m22), new Vec3(m.m03, m.m13, m.m23));
#endif
    }

    /// <summary>
    /// Keys of a message. A value is a number, bool, string, <see cref="Vec3"/>, list or
    /// <see cref="Keys"/>. One that is null or infinite is left out, and so has its default.
    /// </summary>
    public sealed class Keys : Dictionary<string, object?> { }

    /// <summary>The triangles of one material. Only the positions are needed.</summary>
    public sealed class Surface
    {
        public Vec3[] Positions = Array.Empty<Vec3>();
        /// <summary>Three for each triangle. Without them, the positions are taken in threes.</summary>
        public int[]? Indices;
        public Vec3[]? Normals;
        /// <summary>Two numbers for each vertex. A V of 0 is a texture's first row.</summary>
        public float[]? Uvs;
        /// <summary>Red, green, blue and alpha for each vertex.</summary>
        public float[]? Colors;
        /// <summary>From 1 to 8 for each vertex, with as many <see cref="Weights"/>.</summary>
        public int[]? Joints;
        public float[]? Weights;
    }

    /// <summary>One mesh of an entity.</summary>
    public sealed class Part
    {
        public long Mesh;
        /// <summary>One for each surface.</summary>
        public long[] Materials;
        public bool Shadows = true;
        /// <summary>The entity's joint that it follows, or that is its skin's first; -1 is fixed.</summary>
        public int Joint = -1;
        /// <summary>If there are any, the mesh is drawn at each, in the entity's space.</summary>
        public Matrix[] Copies = Array.Empty<Matrix>();

        public Part(long mesh, params long[] materials) { Mesh = mesh; Materials = materials; }
    }

    /// <summary>What a sensor knows of one foe, or with a target of 0, of one place.</summary>
    public struct Meter
    {
        public long Sensor, Target;
        /// <summary>From 0 to 1.</summary>
        public float Value;
        public Level Level;
        public bool InSight;
        public Cause Cause;
        /// <summary>The last known position, which may be wrong by <see cref="Radius"/>.</summary>
        public Vec3 Position;
        public float Radius;
        public Vec3 Velocity;
        /// <summary>Seconds since the target was at that position.</summary>
        public float Age;
        public string Tag;
    }

    /// <summary>A change in one meter.</summary>
    public struct SensorEvent
    {
        public long Sensor, Target;
        /// <summary>For <see cref="Client.Explain"/>.</summary>
        public long Number;
        public double Time;
        public Vec3 Position;
        public EventKind Kind;
        /// <summary>The meter's level from now on, and the sensor's.</summary>
        public Level Level, Overall;
        public Cause Cause;
        public string Tag;
    }

    public struct HeardSound
    {
        public long Sensor, Sound;
        public double Time;
        /// <summary>Where it seemed to come from, give or take <see cref="Radius"/>.</summary>
        public Vec3 Position;
        public float Radius, Strength;
        public string Tag;
    }

    /// <summary>Where a sensor that has lost someone should look.</summary>
    public struct SearchPlace
    {
        public long Sensor;
        public Vec3 Position;
        public float Chance;
    }

    /// <summary>A sensor's view, from the top row down.</summary>
    public sealed class Picture
    {
        public int Width, Height;
        public byte[] Rgb = Array.Empty<byte>();
        /// <summary>1 where a foe stands out, 2 where its shadow does, 3 where it blends in.</summary>
        public byte[] Marks = Array.Empty<byte>();
    }

    public sealed class Options
    {
        /// <summary>The program, and then any arguments that come before "serve".</summary>
        public string[] Command = { "keeneye" };
        /// <summary>A file that ends in .keeneye, for `keeneye replay`.</summary>
        public string? Record;
        /// <summary>
        /// With a port, nothing is launched: the game has started `keeneye serve` by its own means,
        /// with this secret, and it is listening.
        /// </summary>
        public ushort Port;
        public string? Secret;
        /// <summary>Keys of HELLO. These are Unity's axes.</summary>
        public Keys Hello = new Keys
        {
            ["right"] = "+x", ["up"] = "+y", ["forward"] = "+z", ["clockwise"] = true,
        };
    }

    /// <summary>
    /// Runs the service, and speaks to it. Use it from one thread. No call waits for the service, or
    /// throws because of it: all news comes as events, which only <see cref="Poll"/> raises.
    /// </summary>
    public sealed class Client : IDisposable
    {
        enum Type : uint
        {
            Hello = 1, Texture, Material, Mesh, Entity, Light, Environment, Profile, Sensor, Remove, Reset, Bake,
            Frame = 16, Sound, Touch, Order,
            Explain = 24, View, Save, Restore,
            Welcome = 64, Error, Result, Explanation, Picture, State,
        }

        const int Protocol = 1, HeaderBytes = 16, TagBytes = 32;
        const long MostUnsent = 1L << 30;

        /// <summary>The senses are ready. Anything may be sent before that.</summary>
        public event Action? Started;
        public event Action<SensorEvent>? Happened;
        public event Action<HeardSound>? Heard;
        /// <summary>The service has refused something or warns of it, and goes on.</summary>
        public event Action<string>? Error;
        /// <summary>The service is missing or has ended, for this reason. Calls now do nothing.</summary>
        public event Action<string>? Stopped;

        /// <summary>Each sensor's highest comes first. A sensor that has none is unaware.</summary>
        public IReadOnlyList<Meter> Meters => meters;
        /// <summary>Each sensor's best comes first.</summary>
        public IReadOnlyList<SearchPlace> Places => places;
        /// <summary>The time of the frame that those are from, or NaN before the first.</summary>
        public double Time { get; private set; } = double.NaN;

        readonly List<Meter> meters = new List<Meter>();
        readonly List<SearchPlace> places = new List<SearchPlace>();
        readonly Dictionary<uint, Action<string, byte[]>> awaited = new Dictionary<uint, Action<string, byte[]>>();
        readonly BlockingCollection<byte[]> outgoing = new BlockingCollection<byte[]>();
        readonly ConcurrentQueue<Action> news = new ConcurrentQueue<Action>();
        readonly TcpClient socket = new TcpClient(AddressFamily.InterNetwork) { NoDelay = true };

        // The tables of the frame that is being made.
        readonly MemoryStream moved = new MemoryStream(), matrices = new MemoryStream();
        readonly MemoryStream posed = new MemoryStream(), counts = new MemoryStream(), joints = new MemoryStream();
        readonly MemoryStream dimmed = new MemoryStream(), shades = new MemoryStream();
        readonly List<long> teleported = new List<long>();

        uint serial;
        long unsent;
        int ended;
        volatile string lastWords = "";

        /// <summary>Starts the service on another thread, and returns at once.</summary>
        public Client(Options? options = null)
        {
            options ??= new Options();
            var random = new byte[16];
            using (var source = RandomNumberGenerator.Create()) source.GetBytes(random);
            string secret = options.Secret ?? BitConverter.ToString(random);
            Send(Type.Hello, With(options.Hello, ("protocol", Protocol), ("secret", secret)));
            if (options.Port != 0)
            {
                InBackground(() =>
                {
                    Speak(options.Port);
                    End($"no keeneye answers on port {options.Port}");
                });
                return;
            }

            var start = new ProcessStartInfo(options.Command[0])
            {
                UseShellExecute = false, CreateNoWindow = true,
                RedirectStandardOutput = true, RedirectStandardError = true,
            };
            var arguments = options.Command.Skip(1).ToList();
            using (var game = Process.GetCurrentProcess())
                arguments.AddRange(new[] { "serve", "--game", game.Id.ToString(CultureInfo.InvariantCulture) });
            if (options.Record != null) arguments.AddRange(new[] { "--record", options.Record });
            foreach (string each in arguments) start.ArgumentList.Add(each);
            start.Environment["KEENEYE_SECRET"] = secret;
            InBackground(() => Run(start));
        }

        // Definitions. To change a thing, define it again.

        /// <param name="rgba">Four bytes for each pixel.</param>
        public void Texture(long id, int width, int height, ReadOnlySpan<byte> rgba, Keys? keys = null) =>
            Send(Type.Texture, With(keys, ("id", id), ("width", width), ("height", height)), rgba);

        public void Material(long id, Keys? keys = null) => Send(Type.Material, With(keys, ("id", id)));

        public void Mesh(long id, params Surface[] surfaces)
        {
            var data = new MemoryStream();
            var listed = new List<Keys>();
            foreach (var each in surfaces)
            {
                int count = each.Positions.Length;
                listed.Add(new Keys
                {
                    ["vertices"] = count, ["indices"] = each.Indices?.Length ?? 0,
                    ["normals"] = each.Normals?.Length > 0, ["uvs"] = each.Uvs?.Length > 0,
                    ["colors"] = each.Colors?.Length > 0,
                    ["influences"] = (each.Joints?.Length ?? 0) / Math.Max(count, 1),
                });
                Append<Vec3>(data, each.Positions);
                Append<Vec3>(data, each.Normals);
                Append<float>(data, each.Uvs);
                Append<float>(data, each.Colors);
                Append<int>(data, each.Joints);
                Append<float>(data, each.Weights);
                Append<int>(data, each.Indices);
            }
            Send(Type.Mesh, new Keys { ["id"] = id, ["surfaces"] = listed }, Bytes(data));
        }

        /// <summary>One thing to be noticed. A character's meshes must all be parts of one entity.</summary>
        public void Entity(long id, Keys? keys, params Part[] parts)
        {
            var data = new MemoryStream();
            foreach (var each in parts) Append<Matrix>(data, each.Copies);
            var listed = parts.Select(each => new Keys
            {
                ["mesh"] = each.Mesh, ["materials"] = each.Materials, ["shadows"] = each.Shadows,
                ["joint"] = each.Joint, ["copies"] = each.Copies.Length,
            });
            Send(Type.Entity, With(keys, ("id", id), ("parts", listed)), Bytes(data));
        }

        /// <param name="type">"point", "spot", "sun" or "area".</param>
        public void Light(long id, string type, Keys? keys = null) =>
            Send(Type.Light, With(keys, ("id", id), ("type", type)));

        public void Environment(Keys keys) => Send(Type.Environment, keys);

        /// <summary>A kind of sensor. Define it again to retune its sensors.</summary>
        public void Profile(long id, Keys keys) => Send(Type.Profile, With(keys, ("id", id)));

        /// <param name="owner">The entity that is its body, or 0.</param>
        public void Sensor(long id, long owner, Keys? keys = null) =>
            Send(Type.Sensor, With(keys, ("id", id), ("owner", owner)));

        public void Remove(params long[] ids) => Send(Type.Remove, new Keys { ["ids"] = ids });

        /// <summary>Removes everything, for a new level.</summary>
        public void Reset()
        {
            ClearFrame();
            Send(Type.Reset, null);
        }

        /// <summary>Works out bounced light, for a game that shows it.</summary>
        public void Bake() => Send(Type.Bake, null);

        // Each frame: say what has changed, and then call EndFrame.

        /// <summary>Places an entity, light or sensor in the world. Each needs this at least once.</summary>
        public void Move(long id, Matrix matrix, bool teleport = false)
        {
            Append(moved, id);
            Append(matrices, matrix);
            if (teleport) teleported.Add(id);
        }

        /// <param name="pose">For each joint, what takes its vertices to the entity's space.</param>
        public void Pose(long id, ReadOnlySpan<Matrix> pose)
        {
            Append(posed, id);
            Append(counts, pose.Length);
            Append(joints, pose);
        }

        /// <summary>Sets a light's sRGB colour and its intensity, which is 0 for off.</summary>
        public void Dim(long id, Vec3 color, float intensity)
        {
            Append(dimmed, id);
            Append(shades, color);
            Append(shades, intensity);
        }

        /// <param name="loudness">Metres that it carries in the open.</param>
        public void Sound(Vec3 position, float loudness, string? tag = null, long maker = 0, long id = 0) =>
            Send(Type.Sound, new Keys
            {
                ["position"] = position, ["loudness"] = loudness, ["tag"] = tag, ["maker"] = maker, ["id"] = id,
            });

        public void Touch(long sensor, Vec3 position, long entity = 0) =>
            Send(Type.Touch, new Keys { ["sensor"] = sensor, ["position"] = position, ["entity"] = entity });

        /// <param name="order">Such as "investigate", "raise_alarm", "stand_down" or "stun".</param>
        public void Order(string order, Keys? keys, params long[] sensors) =>
            Send(Type.Order, With(keys, ("order", order), ("sensors", sensors)));

        /// <param name="time">The game's clock, in seconds. It must never fall.</param>
        public void EndFrame(double time)
        {
            var data = new MemoryStream();
            Append(data, time);
            foreach (long count in new[] { moved.Length / 8, posed.Length / 8, joints.Length / 48, dimmed.Length / 8 })
                Append(data, (uint)count);
            foreach (var table in Tables) data.Write(Bytes(table));
            Send(Type.Frame, teleported.Count > 0 ? new Keys { ["teleport"] = teleported } : null, Bytes(data));
            ClearFrame();
        }

        /// <summary>Takes in what the service has said, and raises the events. Call it each frame.</summary>
        public void Poll()
        {
            for (int left = news.Count; left > 0 && news.TryDequeue(out var each); left--) each();
        }

        public Level LevelOf(long sensor)
        {
            foreach (var each in meters) if (each.Sensor == sensor) return each.Level;
            return Level.Unaware;
        }

        // On demand. Poll calls `done`, unless the request gets an Error.

        /// <summary>Gives one sentence and a PNG file, for a recent change of level.</summary>
        public void Explain(long number, Action<string, byte[]> done) =>
            Ask(Type.Explain, new Keys { ["event"] = number }, done);

        public void View(long sensor, Action<Picture> done) =>
            Ask(Type.View, new Keys { ["sensor"] = sensor }, (_, data) =>
            {
                int width = BitConverter.ToInt32(data, 8), height = BitConverter.ToInt32(data, 12);
                done(new Picture
                {
                    Width = width, Height = height,
                    Rgb = data.AsSpan(16, 3 * width * height).ToArray(),
                    Marks = data.AsSpan(16 + 3 * width * height).ToArray(),
                });
            });

        public void Save(Action<byte[]> done) => Ask(Type.Save, null, (_, data) => done(data));

        /// <summary>Takes back what Save gave. Sensors and entities are matched by their "key".</summary>
        public void Restore(ReadOnlySpan<byte> state) => Send(Type.Restore, null, state);

        /// <summary>Disconnects once all has been sent, upon which the service exits. It does not wait.</summary>
        public void Dispose() => End(null);

        MemoryStream[] Tables => new[] { moved, matrices, posed, counts, joints, dimmed, shades };

        void ClearFrame()
        {
            foreach (var table in Tables) table.SetLength(0);
            teleported.Clear();
        }

        void Ask(Type type, Keys? keys, Action<string, byte[]> done)
        {
            Send(type, keys);
            if (ended == 0) awaited[serial] = done;
        }

        void Send(Type type, Keys? keys, ReadOnlySpan<byte> data = default)
        {
            if (ended != 0) return;
            var json = new StringBuilder();
            if (keys != null) WriteJson(json, keys);
            byte[] text = Encoding.UTF8.GetBytes(json.ToString());
            var message = new byte[HeaderBytes + text.Length + data.Length];
            var header = MemoryMarshal.Cast<byte, uint>(message.AsSpan(0, HeaderBytes));
            (header[0], header[1], header[2], header[3]) = ((uint)type, ++serial, (uint)text.Length, (uint)data.Length);
            text.CopyTo(message, HeaderBytes);
            data.CopyTo(message.AsSpan(HeaderBytes + text.Length));
            if (Interlocked.Add(ref unsent, message.Length) > MostUnsent) End("keeneye has stopped reading");
            else lock (outgoing) if (ended == 0) outgoing.Add(message);
        }

        /// <summary>Any thread may call it. With a reason, the game is told.</summary>
        void End(string? reason)
        {
            lock (outgoing)
            {
                if (Interlocked.Exchange(ref ended, 1) != 0) return;
                outgoing.CompleteAdding();
            }
            if (reason == null) return;
            socket.Dispose();
            news.Enqueue(() =>
            {
                awaited.Clear();
                Stopped?.Invoke(reason);
            });
        }

        void Run(ProcessStartInfo start)
        {
            using var process = new Process { StartInfo = start };
            process.ErrorDataReceived += (_, line) => lastWords = line.Data ?? lastWords;
            try
            {
                process.Start();
                process.BeginErrorReadLine();
            }
            catch (Exception error)
            {
                End($"cannot start {start.FileName}: {error.Message}");
                return;
            }
            string[] words = (process.StandardOutput.ReadLine() ?? "").Split(' ');
            if (words.Length == 2 && words[0] == "port" && ushort.TryParse(words[1], out ushort port)) Speak(port);
            try
            {
                if (!process.WaitForExit(5000)) process.Kill();
                process.WaitForExit(); // for the last of its words
            }
            catch (InvalidOperationException) { } // It exited just before it was killed.
            End($"keeneye has ended with status {process.ExitCode}. {lastWords}".Trim());
        }

        /// <summary>Returns when the connection has ended.</summary>
        void Speak(int port)
        {
            try
            {
                socket.Connect(IPAddress.Loopback, port);
                var stream = socket.GetStream();
                InBackground(() => Write(stream));
                Read(new BinaryReader(new BufferedStream(stream)));
            }
            catch (Exception error) when (IsDisconnection(error)) { }
            socket.Dispose();
        }

        static void InBackground(ThreadStart work) => new Thread(work) { IsBackground = true, Name = "keeneye" }.Start();

        void Write(NetworkStream stream)
        {
            try
            {
                foreach (byte[] message in outgoing.GetConsumingEnumerable())
                {
                    stream.Write(message, 0, message.Length);
                    Interlocked.Add(ref unsent, -message.Length);
                }
                socket.Client?.Shutdown(SocketShutdown.Send);
            }
            catch (Exception error) when (IsDisconnection(error)) { }
        }

        void Read(BinaryReader reader)
        {
            while (true)
            {
                var type = (Type)reader.ReadUInt32();
                uint answered = reader.ReadUInt32();
                int textSize = reader.ReadInt32(), dataSize = reader.ReadInt32();
                byte[] text = reader.ReadBytes(textSize), data = reader.ReadBytes(dataSize);
                if (text.Length < textSize || data.Length < dataSize) return;
                if (ended == 0) news.Enqueue(() => Take(type, answered, Encoding.UTF8.GetString(text), data));
            }
        }

        static bool IsDisconnection(Exception error) =>
            error is IOException || error is SocketException || error is InvalidOperationException;

        void Take(Type type, uint answered, string text, byte[] data)
        {
            awaited.Remove(answered, out var done);
            if (type == Type.Welcome) Started?.Invoke();
            else if (type == Type.Result) TakeResult(new BinaryReader(new MemoryStream(data)));
            else if (type == Type.Error) Error?.Invoke(text);
            else done?.Invoke(text, data);
        }

        void TakeResult(BinaryReader rows)
        {
            Vec3 Vector() => new Vec3(rows.ReadSingle(), rows.ReadSingle(), rows.ReadSingle());
            string Tag() => Encoding.UTF8.GetString(rows.ReadBytes(TagBytes)).TrimEnd('\0');

            Time = rows.ReadDouble();
            int meterCount = rows.ReadInt32();
            var events = new SensorEvent[rows.ReadInt32()];
            var sounds = new HeardSound[rows.ReadInt32()];
            int placeCount = rows.ReadInt32();
            meters.Clear();
            places.Clear();
            // An initialiser sets its members in the order written, which is that of the bytes.
            for (int i = 0; i < meterCount; i++) meters.Add(new Meter
            {
                Sensor = rows.ReadInt64(), Target = rows.ReadInt64(), Value = rows.ReadSingle(),
                Level = (Level)rows.ReadByte(), InSight = rows.ReadBoolean(), Cause = (Cause)rows.ReadBytes(2)[0],
                Position = Vector(), Radius = rows.ReadSingle(), Velocity = Vector(), Age = rows.ReadSingle(),
                Tag = Tag(),
            });
            for (int i = 0; i < events.Length; i++) events[i] = new SensorEvent
            {
                Sensor = rows.ReadInt64(), Target = rows.ReadInt64(), Number = rows.ReadInt64(),
                Time = rows.ReadDouble(), Position = Vector(), Kind = (EventKind)rows.ReadByte(),
                Level = (Level)rows.ReadByte(), Overall = (Level)rows.ReadByte(), Cause = (Cause)rows.ReadByte(),
                Tag = Tag(),
            };
            for (int i = 0; i < sounds.Length; i++)
            {
                sounds[i] = new HeardSound
                {
                    Sensor = rows.ReadInt64(), Sound = rows.ReadInt64(), Time = rows.ReadDouble(),
                    Position = Vector(), Radius = rows.ReadSingle(), Strength = rows.ReadSingle(),
                };
                rows.ReadInt32(); // spare
                sounds[i].Tag = Tag();
            }
            for (int i = 0; i < placeCount; i++) places.Add(new SearchPlace
            {
                Sensor = rows.ReadInt64(), Position = Vector(), Chance = rows.ReadSingle(),
            });
            foreach (var each in sounds) Heard?.Invoke(each);
            foreach (var each in events) Happened?.Invoke(each);
        }

        // These copy memory as it is: every platform that can start a process is little-endian.
        static void Append<T>(MemoryStream stream, ReadOnlySpan<T> values) where T : struct =>
            stream.Write(MemoryMarshal.AsBytes(values));

        static void Append<T>(MemoryStream stream, T value) where T : struct =>
            Append(stream, MemoryMarshal.CreateReadOnlySpan(ref value, 1));

        static ReadOnlySpan<byte> Bytes(MemoryStream stream) => stream.GetBuffer().AsSpan(0, (int)stream.Length);

        static Keys With(Keys? keys, params (string, object)[] more)
        {
            var all = new Keys();
            if (keys != null) foreach (var pair in keys) all[pair.Key] = pair.Value;
            foreach (var (key, value) in more) all[key] = value;
            return all;
        }

        static void WriteJson(StringBuilder json, object? value)
        {
            string separator = "";
            switch (value)
            {
                case null:
                    json.Append("null");
                    break;
                case bool flag:
                    json.Append(flag ? "true" : "false");
                    break;
                case string text:
                    json.Append('"');
                    foreach (char c in text)
                        if (c < ' ' || c == '"' || c == '\\') json.Append("\\u").Append(((int)c).ToString("x4"));
                        else json.Append(c);
                    json.Append('"');
                    break;
                case float _:
                case double _:
                    double number = Convert.ToDouble(value);
                    json.Append(double.IsFinite(number) ? number.ToString("R", CultureInfo.InvariantCulture) : "null");
                    break;
                case Enum named:
                    WriteJson(json, named.ToString().ToLowerInvariant());
                    break;
                case IConvertible whole:
                    json.Append(whole.ToString(CultureInfo.InvariantCulture));
                    break;
                case Vec3 v:
                    WriteJson(json, new[] { v.X, v.Y, v.Z });
                    break;
#if UNITY_5_3_OR_NEWER
                case UnityEngine.Vector3 v:
                    WriteJson(json, (Vec3)v);
                    break;
                case UnityEngine.Color c:
                    WriteJson(json, new Vec3(c.r, c.g, c.b));
                    break;
#endif
                case IDictionary keys:
                    json.Append('{');
                    foreach (DictionaryEntry each in keys)
                    {
                        if (each.Value is null || each.Value is float.PositiveInfinity || each.Value is double.PositiveInfinity)
                            continue;
                        WriteJson(json.Append(separator), each.Key.ToString());
                        WriteJson(json.Append(':'), each.Value);
                        separator = ",";
                    }
                    json.Append('}');
                    break;
                case IEnumerable items:
                    json.Append('[');
                    foreach (object? each in items)
                    {
                        WriteJson(json.Append(separator), each);
                        separator = ",";
                    }
                    json.Append(']');
                    break;
                default:
                    throw new ArgumentException($"a {value.GetType().Name} cannot be sent to keeneye");
            }
        }
    }
}
