/* GLib builds its locks on futexes, which ThreadSanitizer cannot see. Linked into a test, these
 * stand in front of GLib's functions and tell it what they order. */
#include <dlfcn.h>
#include <glib.h>

#undef g_once_init_enter
#undef g_once_init_leave

void __tsan_acquire(void *address);
void __tsan_release(void *address);

#define REAL(function)                                                                             \
    ({                                                                                             \
        static void *address;                                                                      \
        if (!__atomic_load_n(&address, __ATOMIC_RELAXED))                                          \
            __atomic_store_n(&address, dlsym(RTLD_NEXT, #function), __ATOMIC_RELAXED);             \
        (__typeof__(function) *)__atomic_load_n(&address, __ATOMIC_RELAXED);                       \
    })

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex)
{
    const gboolean locked = REAL(g_mutex_trylock)(mutex);

    if (locked)
        __tsan_acquire(mutex);
    return locked;
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    __tsan_release(mutex);

    const gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);

    __tsan_acquire(mutex);
    return signalled;
}

gboolean g_once_init_enter(volatile void *location)
{
    const gboolean first = REAL(g_once_init_enter)(location);

    __tsan_acquire((void *)location);
    return first;
}

void g_once_init_leave(volatile void *location, gsize result)
{
    __tsan_release((void *)location);
    REAL(g_once_init_leave)(location, result);
}
