#include "shuffle.h"

/* The first value is the default. */
static const struct {
    const char *name;
    const char *values[3];
} choices[] = {
    {"model", {"default", "blazeface", "/nowhere/lost.onnx"}},
    {"threshold", {"-1", "0.3", "0.9"}},
    {"nms-threshold", {"-1", "0", "0.8"}},
    {"min-size", {"0", "20", "1000"}},
    {"max-faces", {"0", "1", "5"}},
    {"inference-size", {"-1", "0", "64"}},
    {"extra-size", {"0", "96", "200"}},
    {"n-threads", {"0", "1", "3"}},
    {"regions", {"<>", "<<-5,-5,90,90>>", "<<0,0,9,9>,<20,10,100,100>>"}},
    {"exclude-regions", {"<>", "<<0,0,30,30>>", "<<9000,0,1,1>>"}},
    {"track", {"true", "true", "false"}},
    {"confirm", {"true", "true", "false"}},
    {"interval", {"1", "2", "5"}},
    {"overload", {"skip", "skip", "wait"}},
    {"orientation", {"auto", "identity", "90r"}},
    {"search", {"auto", "once", "thorough"}},
    {"refiner", {"default", "none", "/nowhere/lost.qnet"}},
    {"mesh", {"false", "false", "true"}},
    {"events", {"false", "true", "true"}},
    {"updates", {"none", "every_frame", "on_change"}},
    {"draw", {"box+landmarks+label", "none", "label+pose+mesh"}},
    {"color", {"0", "0xffff0000", "0x8000ff00"}},
    {"line-width", {"0", "1", "9"}},
};

void shuffle_property(GstElement *detect, GRand *random)
{
    const int choice = g_rand_int_range(random, 0, G_N_ELEMENTS(choices));
    g_auto(GValue) value = G_VALUE_INIT;
    g_auto(GValue) stats = G_VALUE_INIT;

    gst_util_set_object_arg(G_OBJECT(detect), choices[choice].name,
                            choices[choice].values[g_rand_int_range(random, 0, 3)]);
    g_object_get_property(G_OBJECT(detect), choices[choice].name, &value);
    g_object_get_property(G_OBJECT(detect), "stats", &stats);
}

void shuffle_undo(GstElement *detect)
{
    for (guint i = 0; i < G_N_ELEMENTS(choices); i++)
        gst_util_set_object_arg(G_OBJECT(detect), choices[i].name, choices[i].values[0]);
}
