// Preloaded into a process, this steps its date by the seconds that the file named in
// RFF_CLOCK_STEP holds, as a 64-bit integer.

#include <cstdint>
#include <cstdlib>
#include <ctime>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept
{
    static const auto real = reinterpret_cast<int (*)(clockid_t, timespec*)>(
        dlsym(RTLD_NEXT, "clock_gettime"));
    static const volatile int64_t* step_s =
        static_cast<int64_t*>(mmap(nullptr, 8, PROT_READ, MAP_SHARED,
                                   open(std::getenv("RFF_CLOCK_STEP"), O_RDONLY), 0));
    const int status = real(clock, time);
    if (clock == CLOCK_REALTIME)
        time->tv_sec += *step_s;
    return status;
}
