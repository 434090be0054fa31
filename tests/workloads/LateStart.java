import java.io.File;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;

/**
 * Uses the JDK's native methods, then starts the agent as a framework's plugin would, and then goes wrong with them. At
 * the end of its input it exits with 0, unless a second argument tells `main` to `return` or `throw`.
 */
public class LateStart {
    static final List<ByteBuffer> KEPT = new ArrayList<>();
    static FileChannel channel;

    static void fault(String kind) throws Exception {
        if (kind.equals("direct")) KEPT.add(ByteBuffer.allocateDirect(1 << 16));
        if (kind.equals("explicit-gc")) System.gc();
        if (kind.equals("mappings")) KEPT.add(channel.map(FileChannel.MapMode.READ_ONLY, 0, 1));
    }

    public static void main(String[] args) throws Exception {
        RandomAccessFile file = new RandomAccessFile(new File("mapped"), "rw");
        file.setLength(1);
        channel = file.getChannel();
        fault(args[0]);
        io.thrashcam.Agent.premain(null);
        try {
            while (true) fault(args[0]);
        } catch (OutOfMemoryError | java.io.IOException expected) {
            System.in.read();
            if (args.length == 1) System.exit(0);
            if (args[1].equals("throw")) throw new IllegalStateException("giving up");
        }
    }
}
