package com.acme;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.CRC32;

/** Streams a file through a checksum again and again, for as many seconds as its second argument says. */
public class Checksums {
    public static void main(String[] args) throws IOException {
        byte[] block = new byte[1 << 16];
        CRC32 sum = new CRC32();
        long endMs = System.currentTimeMillis() + 1000 * Long.parseLong(args[1]);
        while (System.currentTimeMillis() < endMs) {
            try (InputStream file = new FileInputStream(args[0])) {
                for (int size; (size = file.read(block)) > 0; ) sum.update(block, 0, size);
            }
        }
        System.out.println(sum.getValue());
    }
}
