/* Expressions that set an error and are FALSE: `return qnet_invalid(error, "no %s", what);` */
#pragma once

#include <qnet/common.h>

#define qnet_failure(error, code, ...) (g_set_error(error, QNET_ERROR, code, __VA_ARGS__), FALSE)
#define qnet_invalid(error, ...) qnet_failure(error, QNET_ERROR_INVALID, __VA_ARGS__)
#define qnet_unsupported(error, ...) qnet_failure(error, QNET_ERROR_UNSUPPORTED, __VA_ARGS__)
#define qnet_over_limit(error, ...) qnet_failure(error, QNET_ERROR_LIMIT, __VA_ARGS__)
