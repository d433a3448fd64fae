/* The files, folders and URIs on a command line, as a list of inputs. */
#pragma once

#include "media/input.h"

/* The Inputs that `operands` name, each once. A folder stands for the pictures and clips in it and
 * below it, in an order that is the same on every machine; the subfolder `skip`, if not NULL, is
 * left out. What is missing or unreadable is listed too, with its error. */
GPtrArray *inputs_expand(char *const *operands, const char *skip);

/* The same by whatever path or link the file is reached. Empty if there is no such file. */
char *inputs_identify(const char *path);
