/* Writes ONNX models a part at a time, which works because protobuf merges appended messages. */
#pragma once

#include <glib.h>

/* A model of opset 13 with a float input "x" and an output "y". */
GByteArray *onnx_begin(void);

/* `inputs` is separated by commas. The node is named after its output. */
void onnx_add_node(GByteArray *model, const char *type, const char *inputs, const char *output);

/* The same with an integer attribute of 1, unless `flag` is NULL. */
void onnx_add_flagged_node(GByteArray *model, const char *type, const char *inputs,
                           const char *output, const char *flag);

/* `dims` ends with 0. */
void onnx_add_constant(GByteArray *model, const char *name, int type, const gint64 *dims,
                       gconstpointer data, gsize size);

/* A list of two floats in another file. */
void onnx_add_external(GByteArray *model, const char *name, const char *location,
                       const char *offset);

/* x, of 2 channels, is quantised with step 1/2 and convolved with the filters (1, 2) / 2 and
 * (-3, 4) / 4 and the biases 1 and -1, to y of step 1/4. `qdq` chooses the spelling. */
GBytes *sample_onnx(gboolean qdq);
