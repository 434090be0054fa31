import java.io.InputStream;

/**
 * Programs that run native code, from foreign.cpp. Java 8 source.
 *
 * <p>Usage: {@code java Foreign CASE LIBRARY}. It prints "ready", and when its input ends, "done" and its counts.
 */
public final class Foreign {
    private static volatile Object sink;

    private static native void crunch();

    private static native byte[] makeArray(int size);

    private static native void callBack(Runnable work);

    private static native void forkOnce();

    private static native void loadAndUnload(String library);

    private static native void throwAndCatch();

    /** Starts a SIGPROF profiler of its own, with handlers for SIGPROF and SIGURG. */
    private static native void startRival();

    /** Its ticks, or -1 if a handler of its own has been replaced or got a signal that was not its own. */
    private static native long rivalTicks();

    public static void main(String[] args) throws Exception {
        System.load(args[1]);
        switch (args[0]) {
            case "crunch": Split.forever("cruncher", Foreign::viaJava); break;
            case "arrays": Split.forever("maker", () -> sink = makeArray(4096)); break;
            case "upcall": Split.forever("caller", () -> callBack(() -> Split.spin(10))); break;
            case "phases":
                Split.forever("phaser", () -> {
                    for (int i = 0; i < 20; i++) crunch();
                    throwAndCatch();
                    Split.spin(20);
                });
                break;
            case "rival":
                startRival();
                Split.forever("cruncher", Foreign::viaJava);
                break;
            case "storm":
                Split.forever("forker", Foreign::forkOnce);
                Split.forever("spawner", () -> new ProcessBuilder("true").start().waitFor());
                Split.forever("loader", () -> loadAndUnload(args[1] + ".copy"));
                Split.forever("thrower", Foreign::throwAndCatch);
                Split.forever("definer", Foreign::defineAndDrop);
                Split.forever("starter", () -> {
                    Thread thread = Split.daemon("brief", () -> Split.spin(2));
                    thread.start();
                    thread.join();
                });
                break;
            default: throw new IllegalArgumentException("unknown case " + args[0]);
        }
        System.out.println("ready");
        while (System.in.read() >= 0) continue;
        System.out.println("done " + rivalTicks());
    }

    private static void viaJava() {
        crunch();
    }

    private static void defineAndDrop() throws Exception {
        byte[] code = new byte[4096];
        int length = 0;
        try (InputStream in = Foreign.class.getResourceAsStream("Foreign$Plugin.class")) {
            for (int count; (count = in.read(code, length, code.length - length)) > 0; ) length += count;
        }
        for (int i = 0; i < 200; i++) ((Runnable) new OneUseLoader().define(code, length).getConstructor().newInstance()).run();
        System.gc();
    }

    /** Hot enough to be compiled before it is unloaded. */
    public static final class Plugin implements Runnable {
        long total;

        @Override
        public void run() {
            for (int i = 0; i < 100_000; i++) total += total * i + 1;
        }
    }
}
