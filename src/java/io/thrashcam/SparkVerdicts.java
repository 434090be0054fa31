package io.thrashcam;

import org.apache.spark.ExceptionFailure;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.slf4j.LoggerFactory;

import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;

/**
 * On the driver: joins the failures that Spark reports to the notices that the executors have sent,
 * and logs each cause once. Spark's threads only note a failure; a thread of ours does the rest.
 */
final class SparkVerdicts extends SparkListener implements Runnable {
    private static final long LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    /** While no failure waits, notices and failures wake the thread by themselves. */
    private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(10);

    /**
     * How long a failure waits for the report of the executor's end, before an earlier one is used.
     */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final long FORGET_NANOS = TimeUnit.MINUTES.toNanos(2);

    /** An executor that is still in trouble sends a new report every ten minutes, by default. */
    private static final long STALE_NANOS = TimeUnit.MINUTES.toNanos(15);

    private static final int MOST_WORKERS = 1000;
    private static final Pattern FROM_MEMORY =
            Pattern.compile("MemoryError|Can't acquire |Python worker exited unexpectedly");

    private final SparkContext context;

    /** When each executor first failed, or had a task fail from memory. */
    private final Map<String, Long> failures = new ConcurrentHashMap<>();

    /**
     * Posted, and not yet seen to have passed the listener bus, which drops events once it is
     * stopping.
     */
    private final Queue<VerdictEvent> unconfirmed = new ConcurrentLinkedQueue<>();

    private final Map<String, Notice> notices = new LinkedHashMap<>();
    private final Set<String> toldCauses = new HashSet<>();
    private volatile boolean isFinished;

    private SparkVerdicts(SparkContext context) {
        this.context = context;
    }

    static SparkVerdicts start(SparkContext context) {
        SparkVerdicts verdicts = new SparkVerdicts(context);
        context.addSparkListener(verdicts);
        Thread thread = new Thread(verdicts, "thrashcam-verdicts");
        thread.setDaemon(true);
        thread.start();
        return verdicts;
    }

    @Override
    public void onTaskEnd(SparkListenerTaskEnd end) {
        Object reason = end.reason();
        boolean isFromMemory =
                reason instanceof ExceptionFailure
                        && FROM_MEMORY
                                .matcher(
                                        String.valueOf(
                                                ((ExceptionFailure) reason).fullStackTrace()))
                                .find();
        if (isFromMemory
                || (reason instanceof ExecutorLostFailure
                        && ((ExecutorLostFailure) reason).exitCausedByApp())) {
            noteFailure(end.taskInfo().executorId());
        }
    }

    @Override
    public void onExecutorRemoved(SparkListenerExecutorRemoved removal) {
        String reason = String.valueOf(removal.reason());
        if (!reason.startsWith("Executor killed by driver")
                && !reason.startsWith("Executor decommission")) {
            noteFailure(removal.executorId());
        }
    }

    private void noteFailure(String executor) {
        failures.putIfAbsent(executor, System.nanoTime());
        Agent.signalNews0();
    }

    @Override
    public void onOtherEvent(SparkListenerEvent event) {
        unconfirmed.remove(event);
    }

    @Override
    public void run() {
        while (!isFinished) {
            Agent.awaitNews0(failures.isEmpty() ? IDLE_NANOS : LOOK_NANOS);
            try {
                look();
            } catch (OutOfMemoryError expected) {
                // The driver's own heap is full. An error that left this thread could end the
                // driver.
            }
        }
    }

    /** Spark has stopped its listener bus by now, but not yet closed the event log. */
    void finish() {
        isFinished = true;
        Agent.signalNews0();
        long start = System.nanoTime();
        while (look() && System.nanoTime() - start < PATIENCE_NANOS + LOOK_NANOS) {
            LockSupport.parkNanos(LOOK_NANOS);
        }
        for (VerdictEvent event : unconfirmed) {
            try {
                if (context.eventLogger().isDefined()) {
                    context.eventLogger().get().onOtherEvent(event);
                }
            } catch (LinkageError changed) {
                Agent.warn("this Spark's event log takes no verdict: " + changed);
            }
        }
    }

    /** Returns whether a failure is still waiting for its verdict. */
    private synchronized boolean look() {
        readNotices();
        if (failures.isEmpty()) {
            return false;
        }
        boolean isWaiting = false;
        for (Iterator<Map.Entry<String, Long>> each = failures.entrySet().iterator();
                each.hasNext(); ) {
            Map.Entry<String, Long> failure = each.next();
            Notice notice = notices.get(failure.getKey());
            long age = System.nanoTime() - failure.getValue();
            if (notice != null && failure.getValue() - notice.receivedNanos > STALE_NANOS) {
                notice = null;
            }
            boolean isLastWord = notice != null && notice.hasEnded;
            if (notice != null && notice.isTrouble && (isLastWord || age >= PATIENCE_NANOS)) {
                tell(notice);
            }
            if (isLastWord || age >= FORGET_NANOS) {
                each.remove();
            }
            isWaiting |= !isLastWord && age < PATIENCE_NANOS;
        }
        return isWaiting;
    }

    private void readNotices() {
        for (byte[] line = Agent.nextNotice0(); line != null; line = Agent.nextNotice0()) {
            Notice notice = Notice.parse(new String(line, StandardCharsets.UTF_8));
            Notice before = notice == null ? null : notices.get(notice.worker);
            if (notice != null && (before == null || before.timeMillis <= notice.timeMillis)) {
                notices.remove(notice.worker);
                notices.put(notice.worker, notice);
            }
            if (notices.size() > MOST_WORKERS) {
                notices.remove(notices.keySet().iterator().next());
            }
        }
    }

    private void tell(Notice notice) {
        if (!toldCauses.add(notice.cause)) {
            return;
        }
        LoggerFactory.getLogger(SparkPlugin.class.getName())
                .error(
                        "thrashcam: executor "
                                + notice.worker
                                + (notice.hasEnded ? ": " : ", in its last report: ")
                                + notice.summary
                                + " What to do: "
                                + notice.advice
                                + " Report: "
                                + notice.report);
        VerdictEvent event = new VerdictEvent(notice);
        unconfirmed.add(event);
        try {
            context.listenerBus().post(event);
        } catch (LinkageError changed) {
            Agent.warn("this Spark's listener bus takes no verdict: " + changed);
        }
    }
}
