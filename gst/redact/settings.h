/* The properties of qnetredact. The caller does the locking. */
#pragma once

#include <gst/gst.h>
#include <qnet/cover.h>

typedef struct {
    QnetCoverStyle style;
    guint hold_ms, look_ahead_ms;
    gboolean allow_predicted;
} RedactSettings;

#define REDACT_SETTINGS_DEFAULT ((RedactSettings){.style = {.margin = 0.25}, .hold_ms = 1000})

void redact_settings_install_properties(GObjectClass *klass);
void redact_settings_set_property(RedactSettings *settings, guint id, const GValue *value);
void redact_settings_get_property(const RedactSettings *settings, guint id, GValue *value);
