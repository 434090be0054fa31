/** Defines one class, which is unloaded when nothing uses it any more. Java 8 source. */
final class OneUseLoader extends ClassLoader {
    Class<?> define(byte[] code, int length) {
        return defineClass(null, code, 0, length);
    }
}
