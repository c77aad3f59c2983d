// Stands in for NVIDIA's driver, for its management library and for the questions that a GPU-aware MPI answers.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming)

// A driver that is loaded, and that nothing has initialised.
enum { kNotInitialised = 3 };
int cuCtxGetCurrent(void** context) {
  *context = NULL;
  return kNotInitialised;
}
int cuPointerGetAttribute(void* value, int attribute, const void* address) {
  return value != NULL && attribute > 0 && address != NULL ? kNotInitialised : 1;
}

// As in MPICH 3.4, only the first of these may be called.
int MPIX_GPU_query_support(int kind, int* is_supported) {
  *is_supported = kind == 0;
  return 0;
}
int MPIX_Query_cuda_support(void) { abort(); }

// PRETENDED_CARD names the one card of the node. A slice is a seventh of an A100.
typedef struct {
  const char* name;
  int major, minor;
  unsigned cores, core_megahertz, bus_bits, memory_megahertz;
} Card;
static const Card cards[] = {{"h100", 9, 0, 16896, 1980, 5120, 2619},
                             {"gaming", 8, 6, 3584, 1780, 192, 7500},
                             {"display", 7, 5, 384, 1400, 32, 1000},
                             {"slice", 8, 0, 6912, 1410, 5120, 1215},
                             {"few-cores", 8, 6, 128, 1000, 5120, 2619}};
static const Card* const whole_of_slice = &cards[3];
static const char slice = 0;

static int give(unsigned* place, unsigned value) {
  *place = value;
  return 0;
}

int nvmlInit_v2(void) { return fputs("the driver is asked\n", stderr) < 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, 1); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Card** card) {
  const char* name = getenv("PRETENDED_CARD");
  for (size_t c = 0; c < sizeof cards / sizeof *cards; ++c) {
    if (name != NULL && strcmp(cards[c].name, name) == 0) *card = &cards[c];
  }
  return name == NULL || index > 0;
}
int nvmlDeviceGetMigDeviceHandleByIndex(const Card* card, unsigned index, const void** found) {
  if (card != whole_of_slice || index > 0) return 1;
  *found = &slice;
  return 0;
}
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const void* part, const Card** card) {
  *card = whole_of_slice;
  return part != &slice;
}
int nvmlDeviceGetAttributes_v2(const void* part, unsigned* attributes) {
  return part != &slice || give(&attributes[6], 1);
}
int nvmlDeviceGetMaxMigDeviceCount(const Card* card, unsigned* count) {
  return card != whole_of_slice || give(count, 7);
}
int nvmlDeviceGetCudaComputeCapability(const Card* card, int* major, int* minor) {
  *major = card->major;
  *minor = card->minor;
  return 0;
}
int nvmlDeviceGetNumGpuCores(const Card* card, unsigned* cores) { return give(cores, card->cores); }
int nvmlDeviceGetMemoryBusWidth(const Card* card, unsigned* bits) { return give(bits, card->bus_bits); }
int nvmlDeviceGetMaxClockInfo(const Card* card, int which, unsigned* megahertz) {
  return give(megahertz, which == 1 ? card->core_megahertz : card->memory_megahertz);
}

// NOLINTEND(readability-identifier-naming)
