import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Programs that know where their own time goes. Java 8 source.
 *
 * <p>Usage: {@code java Split CASE}. It prints "ready" once it is warm. For each byte of input it then does one burst of
 * its case's work, if it has one, and prints "done" and what it measured.
 */
public final class Split {
    private static final Object MONITOR = new Object();
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static final AtomicLong MONITOR_NS = new AtomicLong();
    private static final AtomicLong LOCK_NS = new AtomicLong();
    private static volatile long sink;
    private static volatile Object object;
    private static Object[] kept = new Object[2];

    interface Work {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        Work burst = () -> {};
        switch (args[0]) {
            case "cpu": forever("busy worker with a long name", Split::mix); break;
            case "wall": forever("napper", Split::napAndSpin); break;
            case "lock":
                ExecutorService idle = Executors.newFixedThreadPool(1, work -> daemon("idle", work::run));
                burst = () -> contend(idle);
                break;
            case "alloc": burst = Split::allocate; break;
            case "deep": forever("deep", () -> descend(600)); break;
            case "faults": forever("toucher", Split::touchFreshPages); break;
            case "safepoints":
                forever("laggard", Split::countWithoutPolling);
                forever("collector", () -> { Thread.sleep(300); System.gc(); });
                break;
            default: throw new IllegalArgumentException("unknown case " + args[0]);
        }
        Thread.sleep(1500);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            burst.run();
            System.out.println("done " + MONITOR_NS.getAndSet(0) + " " + LOCK_NS.getAndSet(0));
        }
    }

    static Thread daemon(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        return thread;
    }

    static void forever(String name, Work work) {
        daemon(name, () -> { while (true) work.run(); }).start();
    }

    /** One chain of dependent steps, all inlined into a loop that has no call and at most one safepoint poll. */
    private static void mix() {
        long x = sink + 1;
        for (int i = 0; i < 10_000; i++) x = thirty(seventy(x));
        sink = x;
    }

    private static long seventy(long x) {
        return step(step(step(step(step(step(step(x)))))));
    }

    private static long thirty(long x) {
        return step(step(step(x)));
    }

    private static long step(long x) {
        return round(round(x));
    }

    private static long round(long x) {
        return (x ^ x >>> 29) * (x | 1);
    }

    private static void napAndSpin() throws InterruptedException {
        longNap();
        shortNap();
        spin(20);
    }

    private static void longNap() throws InterruptedException {
        Thread.sleep(50);
    }

    private static void shortNap() throws InterruptedException {
        Thread.sleep(30);
    }

    static void spin(long millis) {
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) sink++;
    }

    private static void contend(ExecutorService idle) throws InterruptedException {
        Thread[] threads = new Thread[6];
        for (int i = 0; i < threads.length; i++) {
            Work turn = i % 2 == 0 ? Split::enterMonitor : Split::takeLock;
            threads[i] = daemon("contender-" + i, () -> {
                for (int n = 0; n < 30; n++) {
                    turn.run();
                    idle.execute(() -> {});
                    Thread.sleep(1);
                }
            });
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
    }

    private static void enterMonitor() throws InterruptedException {
        long start = System.nanoTime();
        synchronized (MONITOR) {
            MONITOR_NS.addAndGet(System.nanoTime() - start);
            Thread.sleep(8);
        }
    }

    private static void takeLock() throws InterruptedException {
        long start = System.nanoTime();
        LOCK.lock();
        try {
            LOCK_NS.addAndGet(System.nanoTime() - start);
            Thread.sleep(4);
        } finally {
            LOCK.unlock();
        }
    }

    /** 20 MB that stays, and 400 MB that does not. */
    private static void allocate() {
        for (int i = 0; i < 20_000; i++) {
            keep();
            for (int n = 0; n < 20; n++) drop();
        }
        System.gc();
        for (int n = 0; n < 20_000; n++) drop();
    }

    private static void keep() {
        kept = new Object[] {kept, new byte[1000]};
    }

    private static void drop() {
        object = new byte[1008];
    }

    private static void descend(int depth) {
        if (depth == 0) spin(100);
        else descend(depth - 1);
    }

    private static void touchFreshPages() throws Exception {
        Thread thread = new Thread(null, () -> descend(0), "fresh", 1 << 20);
        object = java.nio.ByteBuffer.allocateDirect(40 << 20);
        System.gc();
        thread.start();
        thread.join();
    }

    /** With the Parallel collector, a counted loop has no safepoint poll. */
    private static void countWithoutPolling() {
        for (int n = 0; n < 2000; n++) count(1000);
        count(20_000_000);
        spin(50);
    }

    private static void count(int steps) {
        long x = sink + 1;
        for (int i = 0; i < steps; i++) x = round(x);
        sink = x;
    }
}
