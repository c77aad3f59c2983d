/* Reads gzip and bzip2 files as their contents. */
#ifndef UNPACK_H
#define UNPACK_H

#include <stdio.h>

/* A stream of what `file` holds, whose next byte is `first`; NULL if that begins neither format. Data that is damaged
   or cut short is a read error with EBADMSG. Closing the stream closes the file. */
FILE* Unpack(FILE* file, int first);

#endif
