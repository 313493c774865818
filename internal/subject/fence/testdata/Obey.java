import java.io.*;
import java.net.*;
import java.nio.channels.SocketChannel;

/** Obeys the orders of the fence's tests, and answers each with a line. */
public class Obey {
    static void obey(String verb, String target) throws IOException {
        if (verb.equals("unix")) {
            SocketChannel.open(UnixDomainSocketAddress.of(target)).close();
            return;
        }
        var to = new InetSocketAddress(target.split(":")[0], Integer.parseInt(target.split(":")[1]));
        if (to.isUnresolved()) throw new UnknownHostException(target);
        if (verb.equals("tcp")) {
            // Java takes 0.0.0.0 for the machine's name, which need not be loopback.
            new Socket(to.getAddress().isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : to.getAddress(), to.getPort()).close();
            return;
        }
        try (var socket = new DatagramSocket()) {
            if (verb.equals("udp")) socket.connect(to);
            socket.send(new DatagramPacket(new byte[1], 1, to));
        }
    }

    public static void main(String[] args) throws IOException {
        var orders = new BufferedReader(new FileReader(args[0]));
        for (String line; (line = orders.readLine()) != null; ) {
            try {
                obey(line.split(" ")[0], line.split(" ")[1]);
                System.out.println("ok");
            } catch (IOException | UncheckedIOException e) {
                System.out.println("error: " + e);
            }
        }
    }
}
