//===- Driver.cpp - A stand-in for NVIDIA's driver ------------------------===//
//
// It runs no kernel. It holds each call to the rules in the driver's manual,
// and writes launches and broken rules to the file that $CUDA_LOG names. Its
// device memory is the host's, so copies and fills do take place.
//
//===----------------------------------------------------------------------===//

#include <algorithm>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {
enum Result {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  InvalidContext = 201,
  NotFound = 500,
  NotSupported = 801
};

struct Function {
  std::string name;
  unsigned maxThreads;
  unsigned maxSharedBytes = 48 << 10;
};

enum class Place { Device, Host, WriteCombined };

struct Allocation {
  size_t size;
  Place place;
};

constexpr size_t deviceBytes = size_t{8} << 30;
int primaryContext, anyHandle;
thread_local std::vector<void *> contexts;
std::mutex lock;
std::map<char *, Allocation> &allocations = *new std::map<char *, Allocation>;

void note(const char *format, ...) {
  static FILE *file = fopen(getenv("CUDA_LOG"), "a");
  std::lock_guard guard(lock);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(file, format, arguments);
  va_end(arguments);
  fflush(file);
}

/// The allocation that has all of the range, or null.
const Allocation *find(void *start, size_t size) {
  std::lock_guard guard(lock);
  auto after = allocations.upper_bound(static_cast<char *>(start));
  if (after == allocations.begin())
    return nullptr;
  auto &[base, allocation] = *std::prev(after);
  return static_cast<char *>(start) + size <= base + allocation.size
             ? &allocation
             : nullptr;
}

int unsupported() { return NotSupported; }
} // namespace

#define REQUIRE(condition, error)                                              \
  if (!(condition))                                                            \
  return note("broken %s: %s\n", __func__, #condition), error
#define REQUIRE_CONTEXT                                                        \
  REQUIRE(!contexts.empty() && contexts.back(), InvalidContext)
#define DO_NOTHING(name)                                                       \
  int name() { return Success; }
#define DO_NOTHING_IN_CONTEXT(name)                                            \
  int name() {                                                                 \
    REQUIRE_CONTEXT;                                                           \
    return Success;                                                            \
  }
#define CREATE_HANDLE(name)                                                    \
  int name(void **handle) {                                                    \
    REQUIRE_CONTEXT;                                                           \
    *handle = &anyHandle;                                                      \
    return Success;                                                            \
  }

static int allocate(void **pointer, size_t size, Place place = Place::Device) {
  REQUIRE_CONTEXT;
  REQUIRE(size > 0, InvalidValue);
  if (size > deviceBytes || posix_memalign(pointer, 256, size))
    return OutOfMemory;
  // A size that no kernel has written reads as 0.
  memset(*pointer, 0, std::min<size_t>(size, 1 << 16));
  note("allocate %zu\n", size);
  std::lock_guard guard(lock);
  allocations[static_cast<char *>(*pointer)] = {size, place};
  return Success;
}

template <typename T>
static int fill(T *start, T value, size_t count) {
  REQUIRE_CONTEXT;
  REQUIRE(count == 0 || find(start, count * sizeof(T)), InvalidValue);
  REQUIRE(reinterpret_cast<uintptr_t>(start) % sizeof(T) == 0, InvalidValue);
  std::fill_n(start, count, value);
  return Success;
}

extern "C" {
DO_NOTHING(cuInit)
DO_NOTHING(cuDevicePrimaryCtxRelease)
DO_NOTHING(cuEventDestroy)
DO_NOTHING(cuEventQuery)
DO_NOTHING(cuEventRecord)
DO_NOTHING(cuEventSynchronize)
DO_NOTHING(cuMemPoolDestroy)
DO_NOTHING(cuMemPoolSetAttribute)
DO_NOTHING(cuMemPoolTrimTo)
DO_NOTHING(cuStreamDestroy)
DO_NOTHING(cuStreamWaitEvent)
DO_NOTHING_IN_CONTEXT(cuMemPrefetchAsync)
DO_NOTHING_IN_CONTEXT(cuModuleUnload)
DO_NOTHING_IN_CONTEXT(cuStreamSynchronize)
CREATE_HANDLE(cuEventCreate)
CREATE_HANDLE(cuMemPoolCreate)
CREATE_HANDLE(cuStreamCreate)

int cuGetProcAddress(const char *name, void **function) {
  static void *self = dlopen("libcuda.so.1", RTLD_NOW);
  *function = dlsym(self, name);
  if (!*function)
    *function = reinterpret_cast<void *>(unsupported);
  return Success;
}

int cuGetErrorName(int error, const char **name) {
  *name =
      error == OutOfMemory ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN";
  return Success;
}
int cuGetErrorString(int error, const char **text) {
  return cuGetErrorName(error, text);
}
int cuDriverGetVersion(int *version) { return *version = 12080, Success; }
int cuDeviceGetCount(int *count) { return *count = 1, Success; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, Success; }
int cuDeviceGetUuid(char *uuid) { return memset(uuid, 1, 16), Success; }
int cuDeviceGetName(char *name, int size) {
  return snprintf(name, size, "stand-in"), Success;
}
int cuDeviceGetAttribute(int *value, int attribute) {
  // The limits on threads, blocks and shared memory. Any feature is there.
  static const std::map<int, int> limits{
      {1, 1024},  {2, 1024},  {3, 1024},     {4, 64},       {5, INT32_MAX},
      {6, 65535}, {7, 65535}, {8, 48 << 10}, {97, 48 << 10}};
  *value = limits.count(attribute) ? limits.at(attribute) : 1;
  return Success;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  REQUIRE(device == 0, InvalidValue);
  return *context = &primaryContext, Success;
}
int cuCtxGetCurrent(void **context) {
  return *context = contexts.empty() ? nullptr : contexts.back(), Success;
}
int cuCtxPushCurrent_v2(void *context) {
  return contexts.push_back(context), Success;
}
int cuCtxPopCurrent_v2(void **context) {
  REQUIRE_CONTEXT;
  *context = contexts.back();
  return contexts.pop_back(), Success;
}
int cuCtxSetCurrent(void *context) {
  contexts.resize(std::max<size_t>(contexts.size(), 1));
  return contexts.back() = context, Success;
}

int cuMemAlloc(void **pointer, size_t size) { return allocate(pointer, size); }
int cuMemAllocManaged(void **pointer, size_t size) {
  return allocate(pointer, size);
}
int cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
  return allocate(pointer, size,
                  flags & 4 ? Place::WriteCombined : Place::Host);
}
int cuMemHostGetDevicePointer(void **pointer, void *host) {
  return *pointer = host, Success;
}
int cuMemAllocFromPoolAsync(void **pointer, size_t size) {
  return size ? allocate(pointer, size) : (*pointer = nullptr, Success);
}
int cuMemFree(char *pointer) {
  REQUIRE_CONTEXT;
  REQUIRE(!pointer || find(pointer, 1), InvalidValue);
  std::lock_guard guard(lock);
  allocations.erase(pointer);
  return free(pointer), Success;
}
int cuMemFreeAsync(char *pointer) { return cuMemFree(pointer); }
int cuMemFreeHost(char *pointer) { return cuMemFree(pointer); }

int cuMemcpy(void *target, void *source, size_t size) {
  REQUIRE_CONTEXT;
  for (void *side : {target, source})
    REQUIRE(!find(side, 1) || find(side, size), InvalidValue);
  auto locate = [](void *side) {
    return find(side, 1) ? find(side, 1)->place : Place::Host;
  };
  // That would be allowed, and very slow to read.
  REQUIRE(locate(target) != Place::WriteCombined ||
              locate(source) != Place::Device,
          InvalidValue);
  note("copy %s %zu\n",
       locate(target) != Place::Device   ? "down"
       : locate(source) != Place::Device ? "up"
                                         : "across",
       size);
  return memcpy(target, source, size), Success;
}
int cuMemcpyAsync(void *target, void *source, size_t size) {
  return cuMemcpy(target, source, size);
}
int cuMemcpyHtoDAsync(void *target, void *source, size_t size) {
  return cuMemcpy(target, source, size);
}
int cuMemsetD8Async(uint8_t *start, uint8_t value, size_t count) {
  return fill(start, value, count);
}
int cuMemsetD16Async(uint16_t *start, uint16_t value, size_t count) {
  return fill(start, value, count);
}
int cuMemsetD32Async(uint32_t *start, uint32_t value, size_t count) {
  return fill(start, value, count);
}

int cuModuleLoadDataEx(std::string **module, const char *text) {
  REQUIRE_CONTEXT;
  return *module = new std::string(text), Success;
}
int cuModuleGetFunction(Function **function, std::string *module,
                        const char *name) {
  size_t entry = module->find(std::string(".entry ") + name + "(");
  REQUIRE(entry != std::string::npos, NotFound);
  size_t bound = module->find(".maxntid ", entry);
  unsigned x = 1024, y = 1, z = 1;
  if (bound < module->find('{', entry))
    sscanf(module->c_str() + bound, ".maxntid %u, %u, %u", &x, &y, &z);
  return *function = new Function{name, x * y * z}, Success;
}
int cuFuncSetAttribute(Function *function, int, unsigned sharedBytes) {
  REQUIRE(sharedBytes <= function->maxSharedBytes, InvalidValue);
  return function->maxSharedBytes = sharedBytes, Success;
}

int cuLaunchKernel(Function *function, unsigned gridX, unsigned gridY,
                   unsigned gridZ, unsigned blockX, unsigned blockY,
                   unsigned blockZ, unsigned sharedBytes) {
  REQUIRE_CONTEXT;
  REQUIRE(gridX > 0 && gridY > 0 && gridZ > 0, InvalidValue);
  REQUIRE(gridX <= INT32_MAX && gridY <= 65535 && gridZ <= 65535, InvalidValue);
  unsigned threads = blockX * blockY * blockZ;
  REQUIRE(threads > 0 && threads <= function->maxThreads && blockZ <= 64,
          InvalidValue);
  REQUIRE(sharedBytes <= function->maxSharedBytes, InvalidValue);
  note("launch %s %lu %u %u\n", function->name.c_str(),
       uint64_t{gridX} * gridY * gridZ, threads, sharedBytes);
  return Success;
}
int cuLaunchHostFunc(void *, void (*function)(void *), void *data) {
  return function(data), Success;
}
}
