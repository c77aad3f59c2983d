/* Reads a text file by lines of words: in ASCII, UTF-8 or marked UTF-16, with LF, CRLF or CR line ends. */
#ifndef TEXT_LINES_H
#define TEXT_LINES_H

#include <stdbool.h>
#include <stdio.h>

/* The Matrix Market format allows a line 1024 characters. */
enum { MAX_LINE = 1024, MAX_WORDS = 8 };

typedef struct {
  FILE* file;
  enum { BYTES, UTF16_LITTLE, UTF16_BIG } encoding;
  bool after_cr;

  long long number; /* of the line last read, from 1 */
  bool too_long;    /* its words did not fit, and the rest of it is unread */
  int count;        /* its words, of which the first MAX_WORDS are kept */
  char* words[MAX_WORDS];
  char text[MAX_LINE + 1];
} TextLines;

void OpenLines(TextLines* lines, FILE* file);

/* Reads the next line that has words; false at the end of the file. With skip_comments, % hides the rest of a line.
   Characters that are not printable ASCII become '?', so words are safe to print. */
bool NextLine(TextLines* lines, bool skip_comments);

#endif
