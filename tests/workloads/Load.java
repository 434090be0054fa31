import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/**
 * Healthy programs for measuring the agent's cost. Java 8 source.
 *
 * <p>Usage: {@code java Load CASE SECONDS [ARGUMENT...]}. It prints "ready" and its operations a second, then waits for
 * its input to end. For {@code unload} the number is of classes.
 */
public final class Load {
    private static final LongAdder DONE = new LongAdder();
    private static volatile boolean stopped;
    private static volatile Object sink;

    public static void main(String[] args) throws Exception {
        long millis = Long.parseLong(args[1]) * 1000;
        double rate;
        switch (args[0]) {
            case "allocate":
                int depth = Integer.parseInt(args[2]);
                rate = measure(millis, Load::onDaemon, Integer.parseInt(args[3]), () -> allocateAt(depth));
                break;
            case "virtual":
                Executor virtual = (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
                rate = measure(millis, virtual, 1000, Load::allocateAndYield);
                break;
            case "classes": rate = measure(millis, Load::onDaemon, 1, () -> defineClasses(Long.MAX_VALUE)); break;
            case "unload":
                defineClasses(Long.parseLong(args[1]));
                System.gc();
                rate = 0;
                break;
            case "javac": rate = compile(Paths.get(args[2])); break;
            default: throw new IllegalArgumentException("unknown case " + args[0]);
        }
        System.out.println("ready " + rate);
        while (System.in.read() >= 0) continue;
    }

    /** The first fifth of the time is warm-up. */
    private static double measure(long millis, Executor executor, int workers, Runnable work) throws Exception {
        for (int i = 0; i < workers; i++) executor.execute(work);
        Thread.sleep(millis / 5);
        long before = DONE.sum();
        long start = System.nanoTime();
        Thread.sleep(millis - millis / 5);
        double rate = (DONE.sum() - before) * 1e9 / (System.nanoTime() - start);
        stopped = true;
        return rate;
    }

    private static void onDaemon(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    /** The thread's own frames and the batch's make up the last four. */
    private static void allocateAt(int depth) {
        if (depth > 5) {
            allocateAt(depth - 1);
            return;
        }
        while (!stopped) allocate(1000);
    }

    private static void allocateAndYield() {
        while (!stopped) {
            allocate(4);
            Thread.yield();
        }
    }

    private static void allocate(int count) {
        for (int i = 0; i < count; i++) sink = new byte[240];
        DONE.increment();
    }

    /** Each class allocates, and is then let go with its loader. */
    private static void defineClasses(long total) {
        byte[] code = new byte[4096];
        int length = 0;
        try (InputStream in = Load.class.getResourceAsStream("Load$Generated.class")) {
            for (int count; (count = in.read(code, length, code.length - length)) > 0; ) length += count;
            for (long i = 0; i < total && !stopped; i++) {
                sink = new OneUseLoader().define(code, length).getConstructor().newInstance();
                DONE.increment();
            }
        } catch (IOException | ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Compiles java.base from its sources, and returns files a second. */
    private static double compile(Path sources) throws IOException {
        List<String> words = new ArrayList<>(Arrays.asList("-nowarn", "-proc:none", "-d", "classes", "--patch-module", "java.base=" + sources));
        try (Stream<Path> files = Files.walk(sources)) {
            files.map(Path::toString).filter(name -> name.endsWith(".java") && !name.contains("-")).forEach(words::add);
        }
        long start = System.nanoTime();
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, words.toArray(new String[0])) != 0) System.exit(1);
        return words.size() * 1e9 / (System.nanoTime() - start);
    }

    public static final class Generated {
        final byte[] payload = new byte[16 * 1024];
    }
}
