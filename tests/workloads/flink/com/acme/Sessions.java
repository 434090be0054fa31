package com.acme;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** An operator that keeps a session for every event, outside Flink's state, and makes more garbage than that. */
public final class Sessions implements MapFunction<Long, Integer> {
  private final Map<Long, long[]> sessions = new HashMap<>();

  @Override
  public Integer map(Long user) {
    open(user);
    return ("click by " + user).repeat(100).length();
  }

  private void open(Long user) {
    sessions.put(user, new long[16]);
  }

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment environment = StreamExecutionEnvironment.getExecutionEnvironment();
    environment.fromSequence(0, Long.MAX_VALUE / 2).map(new Sessions()).sinkTo(new DiscardingSink<>());
    environment.execute("sessions");
  }
}
