// ECHO and WORK on .NET's thread pool, on its defaults. The pool's thread that finishes a read runs
// all of that read's requests in turn, so there is no hand-off, and no limits or counters.
using System.Globalization;
using System.Net;
using System.Net.Sockets;
using System.Text;

using var acceptor = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
acceptor.Bind(new IPEndPoint(IPAddress.Loopback, 0));
acceptor.Listen();
Console.WriteLine($"listening: work {acceptor.LocalEndPoint}");
for (; ; )
{
    _ = Converse(await acceptor.AcceptAsync());
}

static async Task Converse(Socket client)
{
    client.NoDelay = true;
    await using var stream = new NetworkStream(client, ownsSocket: true);
    var received = new byte[16 << 10];
    var wire = new StringBuilder();
    var held = 0;
    while (await stream.ReadAsync(received.AsMemory(held)) is var count and > 0)
    {
        held += count;
        var whole = Array.LastIndexOf(received, (byte)'\n', held - 1) + 1;
        var requests = Encoding.ASCII.GetString(received, 0, whole);
        foreach (var request in requests.Split('\n', StringSplitOptions.RemoveEmptyEntries))
        {
            wire.Append("OK ").Append(Handle(request)).Append('\n');
        }
        held -= whole;
        Array.Copy(received, whole, received, 0, held);
        await stream.WriteAsync(Encoding.ASCII.GetBytes(wire.ToString()));
        wire.Clear();
    }
}

static string Handle(string request) => request.Split(' ', 2) switch
{
    ["PING"] => "PONG",
    ["ECHO", var text] => text,
    ["WORK", var loops] => Churn(ulong.Parse(loops, CultureInfo.InvariantCulture)),
    _ => throw new InvalidDataException($"not PING, ECHO or WORK: {request}"),
};

static string Churn(ulong loops)
{
    var state = 1UL;
    for (var done = 0UL; done < loops; done++)
    {
        state = unchecked(state * 6364136223846793005 + 1442695040888963407);
        state ^= state >> 33;
    }
    return state.ToString(CultureInfo.InvariantCulture);
}
