#include "text_lines.h"

enum { NO_BREAK_SPACE = 0xa0, DOS_END_OF_FILE = 0x1a, BYTE_ORDER_MARK = 0xfeff };

void OpenLines(TextLines* lines, FILE* file) {
  *lines = (TextLines){.file = file, .encoding = BYTES};
  const int first = ungetc(getc(file), file);
  if (first == 0xff) lines->encoding = UTF16_LITTLE;
  if (first == 0xfe) lines->encoding = UTF16_BIG;
}

/* Decodes as much of UTF-8 as it takes to know its blanks; other bytes come back as they are. */
static int DecodeUtf8(FILE* file, int lead) {
  int remaining = lead == 0xc2 ? 1 : lead == 0xef ? 2 : 0;
  int code = remaining ? lead & 0x0f : lead;
  for (; remaining > 0; remaining--) {
    const int next = getc_unlocked(file);
    if ((next & 0xc0) != 0x80) {
      ungetc(next, file);
      return lead;
    }
    code = code << 6 | (next & 0x3f);
  }
  return code;
}

static int NextCharacter(TextLines* lines) {
  const int first = getc_unlocked(lines->file);
  if (lines->encoding == BYTES) return first < 0x80 ? first : DecodeUtf8(lines->file, first);
  const int second = getc_unlocked(lines->file);
  if (first == EOF || second == EOF) return EOF;
  return lines->encoding == UTF16_LITTLE ? second << 8 | first : first << 8 | second;
}

static bool IsBlank(int c) {
  return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == NO_BREAK_SPACE || c == BYTE_ORDER_MARK ||
         c == DOS_END_OF_FILE;
}

static bool ReadLine(TextLines* lines, bool skip_comments) {
  int c = NextCharacter(lines);
  if (c == '\n' && lines->after_cr) c = NextCharacter(lines);
  if (c == EOF) return false;

  int length = 0;
  bool in_word = false, in_comment = false;
  lines->number++;
  lines->count = 0;
  for (; c != EOF && c != '\n' && c != '\r'; c = NextCharacter(lines)) {
    in_comment = in_comment || (skip_comments && c == '%');
    const bool is_text = !in_comment && !IsBlank(c);
    if (!is_text && !in_word) continue;
    lines->too_long = length == MAX_LINE;
    if (lines->too_long) break;
    if (is_text && !in_word && lines->count++ < MAX_WORDS) lines->words[lines->count - 1] = lines->text + length;
    lines->text[length++] = (char)(!is_text ? '\0' : c > ' ' && c <= '~' ? c : '?');
    in_word = is_text;
  }
  lines->text[length] = '\0';
  lines->after_cr = c == '\r';
  return true;
}

bool NextLine(TextLines* lines, bool skip_comments) {
  while (ReadLine(lines, skip_comments)) {
    if (lines->count > 0) return true;
  }
  return false;
}
