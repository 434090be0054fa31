package io.thrashcam;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/**
 * Loads the native agent from this jar. Nothing here ever throws: a JVM that cannot be watched gets
 * one line.
 */
public final class Agent {
    private static boolean isTried;
    private static String firstSettings;

    private Agent() {}

    /**
     * The entry for {@code -javaagent:thrashcam.jar=OPTIONS}.
     *
     * @param options as for {@code -agentpath}, or null
     */
    public static void premain(String options) {
        start(options == null ? "" : options, "", "");
    }

    /**
     * Starts the agent, unless it runs already.
     *
     * @param options as for {@code -agentpath}
     * @param properties a framework's settings, each as {@code PREFIX.thrashcam.KEY=VALUE} and a
     *     NUL
     * @param job the default of {@code worker.job}, or empty
     * @return whether this class can reach an agent that is watching the JVM
     */
    @SuppressWarnings(
            "checkstyle:IllegalCatch") // Whatever goes wrong here must not stop the program.
    static synchronized boolean start(String options, String properties, String job) {
        boolean wasTried = isTried;
        isTried = true;
        if (isWatching()) {
            if (!(options + properties).isEmpty()
                    && !(options + properties).equals(firstSettings)) {
                warn(
                        "the agent was started earlier, so it ignores the settings that came later,"
                                + " such as spark.thrashcam.*");
            }
            return true;
        }
        if (wasTried) {
            return false;
        }
        firstSettings = options + properties;
        try {
            Path library = NativeFiles.unpack().resolve(NativeFiles.AGENT);
            if (!load(library)) {
                return false;
            }
            start0(bytesOf(options), bytesOf(properties), bytesOf(job));
            if (hasResource("kotlin/Unit.class")
                    || hasResource("scala/runtime/Scala3RunTime.class")) {
                copySourceMaps0();
            }
        } catch (Throwable problem) {
            warn(
                    (problem instanceof IOException ? problem.getMessage() : problem)
                            + "; this JVM is not being watched");
        }
        return isWatching();
    }

    /**
     * Returns false if a copy of this class in another loader has the library, and so has started
     * the agent.
     */
    @SuppressWarnings("restricted")
    private static boolean load(Path library) {
        try {
            System.load(library.toString());
            return true;
        } catch (UnsatisfiedLinkError error) {
            if (String.valueOf(error.getMessage()).contains("in another classloader")) {
                return false;
            }
            throw error;
        }
    }

    private static boolean isWatching() {
        try {
            return isWatching0();
        } catch (UnsatisfiedLinkError absent) {
            return false;
        }
    }

    private static boolean hasResource(String name) {
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        return loader != null && loader.getResource(name) != null;
    }

    private static byte[] bytesOf(String text) {
        return (text + '\0').getBytes(StandardCharsets.UTF_8);
    }

    static void warn(String message) {
        System.err.println("thrashcam: " + message.replaceAll("\\p{Cc}", " "));
    }

    private static native void start0(byte[] options, byte[] properties, byte[] job);

    private static native boolean isWatching0();

    /** For the languages that give inlined code lines past the end of its file. */
    private static native void copySourceMaps0();

    /** Has the companion receive on a numeric address, or send to a host and port. */
    static native void relay0(String address, String secret, boolean receives);

    /**
     * The port that the companion receives on; 0 until it has tried, and negative if it does not.
     */
    static native int relayPort0();

    /** The next notice's line, or null. For one thread at a time. */
    static native byte[] nextNotice0();

    /**
     * Returns once a notice or {@link #signalNews0} has come since it last returned, or at the
     * timeout, or spuriously. For one thread at a time.
     */
    static native void awaitNews0(long timeoutNanos);

    static native void signalNews0();

    /** Replaces a slot's note about the job, or with null removes it. */
    static native void note0(int slot, byte[] line);

    /** Replaces a slot's task. The times are System.nanoTime's, and `end` is 0 while it runs. */
    static native void task0(
            int slot,
            int stage,
            int partition,
            long start,
            long end,
            long records,
            long bytes,
            byte[] file);

    /**
     * On a task's thread: keeps that slot's task as one that failed. With a note, an error that
     * only Spark knows gets a report.
     */
    static native void taskFailed0(int slot, int failure, byte[] note);
}
