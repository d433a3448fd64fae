/* Why steps are float, for a person who wants them not to be. */
#pragma once

#include <qnet/runner.h>

#include "runtime/program.h"

/* Fills in the `float_` fields of `steps`, which has an entry for each of the program's. */
void qnet_causes_find(const QnetProgram *program, QnetRunnerStep *steps);
