/* The process's one copy of each loaded model. */
#pragma once

#include <qnet/model.h>

/* The first member of a QnetModel. */
typedef struct {
    int n_references;
    char *key;         /* what was asked for; NULL if the model is not shared */
    GPtrArray *stamps; /* the files that it came from, as they were */
} QnetShare;

/* For the last reference. */
void qnet_model_free(QnetModel *model);

/* A list to pass to qnet_stamps_add(). */
GPtrArray *qnet_stamps_new(void);

/* Notes a file's identity, size and times, or that it is absent. */
void qnet_stamps_add(GPtrArray *stamps, const char *path);

/* A new reference to the living model with this key, if none of its files has changed. */
QnetModel *qnet_shared_find(const char *key);

/* Makes `model` the one that `key` finds from now on. */
void qnet_shared_add(QnetModel *model, const char *key, GPtrArray *stamps);
