package com.acme;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

/**
 * Takes as many MB of direct memory as its first argument says, and then reads a file again and again. With a third
 * argument, it reads and rests by turns for that many seconds.
 */
public class Squeezed {
    static final List<ByteBuffer> KEPT = new ArrayList<>();
    static volatile int sum;

    public static void main(String[] args) throws IOException {
        for (; KEPT.size() < 4 * Integer.parseInt(args[0]); Leak.nap(25)) KEPT.add(ByteBuffer.allocateDirect(1 << 18));
        try (FileChannel file = FileChannel.open(Paths.get(args[1]))) {
            ByteBuffer pages = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
            long turnMs = args.length > 2 ? 1000 * Long.parseLong(args[2]) : Long.MAX_VALUE;
            long startMs = System.currentTimeMillis();
            for (int at = 0; ; at = (at + 4096) % pages.limit()) {
                while ((System.currentTimeMillis() - startMs) / turnMs % 2 == 1) Leak.nap(100);
                sum += pages.get(at);
            }
        }
    }
}
