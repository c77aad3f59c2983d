#include "unpack.h"

#include <bzlib.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <zlib.h>

enum { GZIP_START = 0x1f, BZIP2_START = 'B', CHUNK = 1 << 16 };

typedef struct {
  FILE* file;
  bool is_gzip;
  bool in_member; /* a file may have several, one after another, as parallel compressors write them */
  z_stream gzip;
  bz_stream bzip2;
  char packed[CHUNK];
  unsigned used, held;
} Packed;

static void EndMember(Packed* p) {
  if (p->in_member) p->is_gzip ? inflateEnd(&p->gzip) : BZ2_bzDecompressEnd(&p->bzip2);
  p->in_member = false;
}

/* Both give how many bytes they wrote, or -1. */
static ssize_t StepGzip(Packed* p, char* to, unsigned room) {
  if (!p->in_member && inflateInit2(&p->gzip, 16 + MAX_WBITS) != Z_OK) return -1;
  p->in_member = true;
  p->gzip.next_in = (Bytef*)p->packed + p->used, p->gzip.avail_in = p->held - p->used;
  p->gzip.next_out = (Bytef*)to, p->gzip.avail_out = room;
  const int status = inflate(&p->gzip, Z_NO_FLUSH);
  p->used = p->held - p->gzip.avail_in;
  if (status == Z_STREAM_END) EndMember(p);
  return status == Z_OK || status == Z_STREAM_END ? (ssize_t)(room - p->gzip.avail_out) : -1;
}

static ssize_t StepBzip2(Packed* p, char* to, unsigned room) {
  if (!p->in_member && BZ2_bzDecompressInit(&p->bzip2, 0, 0) != BZ_OK) return -1;
  p->in_member = true;
  p->bzip2.next_in = p->packed + p->used, p->bzip2.avail_in = p->held - p->used;
  p->bzip2.next_out = to, p->bzip2.avail_out = room;
  const int status = BZ2_bzDecompress(&p->bzip2);
  p->used = p->held - p->bzip2.avail_in;
  if (status == BZ_STREAM_END) EndMember(p);
  return status == BZ_OK || status == BZ_STREAM_END ? (ssize_t)(room - p->bzip2.avail_out) : -1;
}

static ssize_t Read(void* cookie, char* to, size_t size) {
  Packed* p = cookie;
  for (;;) {
    if (p->used == p->held) p->held = (unsigned)fread(p->packed, 1, CHUNK, p->file), p->used = 0;
    if (ferror(p->file)) return -1;
    if (p->held == 0 && !p->in_member) return 0;
    const ssize_t written = (p->is_gzip ? StepGzip : StepBzip2)(p, to, size < CHUNK ? (unsigned)size : CHUNK);
    if (written > 0) return written;
    if (written < 0 || (p->held == 0 && p->in_member)) return errno = EBADMSG, -1;
  }
}

static int Close(void* cookie) {
  Packed* p = cookie;
  EndMember(p);
  const int status = fclose(p->file);
  free(p);
  return status;
}

FILE* Unpack(FILE* file, int first) {
  Packed* p = first == GZIP_START || first == BZIP2_START ? calloc(1, sizeof *p) : NULL;
  if (!p) return NULL;
  p->file = file;
  p->is_gzip = first == GZIP_START;
  FILE* stream = fopencookie(p, "r", (cookie_io_functions_t){.read = Read, .close = Close});
  if (!stream) free(p);
  return stream;
}
