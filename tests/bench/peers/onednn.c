/* One int8 convolution in oneDNN 2, for the benchmark to load. Nothing is freed: the process ends
 * with the measurement. */
#include <dnnl.h>
#include <glib.h>

typedef struct {
    int channels, height, width, n_outputs, kernel, stride, pad;
} Sizes;

typedef struct {
    dnnl_stream_t stream;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[4];
} Peer;

/* `levels` and `result` are H, W, C, and `weights` are O, I, H, W. */
Peer *peer_new(const Sizes *sizes, uint8_t *levels, int8_t *weights, int32_t *bias,
               const float *multipliers, int8_t *result);
void peer_run(const Peer *peer);

static void check(dnnl_status_t status)
{
    if (status != dnnl_success)
        g_error("oneDNN failed with status %d", status);
}

static dnnl_memory_desc_t describe(int rank, const dnnl_dims_t dims, dnnl_data_type_t type,
                                   dnnl_format_tag_t order)
{
    dnnl_memory_desc_t description;

    check(dnnl_memory_desc_init_by_tag(&description, rank, dims, type, order));
    return description;
}

static dnnl_memory_t wrap(dnnl_engine_t engine, const dnnl_memory_desc_t *description, void *data)
{
    dnnl_memory_t memory;

    check(dnnl_memory_create(&memory, description, engine, data));
    return memory;
}

/* A copy in oneDNN's own aligned memory, in the order that it wants. */
static dnnl_memory_t reorder(dnnl_engine_t engine, dnnl_stream_t stream,
                             const dnnl_memory_desc_t *from, void *data,
                             const dnnl_memory_desc_t *to)
{
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, wrap(engine, from, data)},
                                         {DNNL_ARG_TO, wrap(engine, to, DNNL_MEMORY_ALLOCATE)}};
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;

    check(dnnl_reorder_primitive_desc_create(&description, from, engine, to, engine, NULL));
    check(dnnl_primitive_create(&primitive, description));
    check(dnnl_primitive_execute(primitive, stream, G_N_ELEMENTS(arguments), arguments));
    check(dnnl_stream_wait(stream));
    return arguments[1].memory;
}

Peer *peer_new(const Sizes *sizes, uint8_t *levels, int8_t *weights, int32_t *bias,
               const float *multipliers, int8_t *result)
{
    const int margin = 2 * sizes->pad - sizes->kernel;
    const dnnl_dims_t in = {1, sizes->channels, sizes->height, sizes->width};
    const dnnl_dims_t out = {1, sizes->n_outputs, (sizes->height + margin) / sizes->stride + 1,
                             (sizes->width + margin) / sizes->stride + 1};
    const dnnl_dims_t filter = {sizes->n_outputs, sizes->channels, sizes->kernel, sizes->kernel};
    const dnnl_dims_t strides = {sizes->stride, sizes->stride}, pads = {sizes->pad, sizes->pad};
    const dnnl_memory_desc_t source = describe(4, in, dnnl_u8, dnnl_nhwc),
                             target = describe(4, out, dnnl_s8, dnnl_nhwc);
    const dnnl_memory_desc_t given = describe(4, filter, dnnl_s8, dnnl_oihw),
                             any = describe(4, filter, dnnl_s8, dnnl_format_tag_any);
    const dnnl_memory_desc_t biases = describe(1, filter, dnnl_s32, dnnl_x);
    Peer *const peer = g_new0(Peer, 1);
    dnnl_engine_t engine;
    dnnl_convolution_desc_t convolution;
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t description;

    check(dnnl_engine_create(&engine, dnnl_cpu, 0));
    check(dnnl_stream_create(&peer->stream, engine, dnnl_stream_default_flags));
    check(dnnl_convolution_forward_desc_init(&convolution, dnnl_forward_inference,
                                             dnnl_convolution_auto, &source, &any, &biases, &target,
                                             strides, pads, pads));
    check(dnnl_primitive_attr_create(&attributes));
    check(dnnl_primitive_attr_set_output_scales(attributes, sizes->n_outputs, 1 << 1, multipliers));
    check(dnnl_primitive_desc_create(&description, &convolution, attributes, engine, NULL));
    check(dnnl_primitive_create(&peer->primitive, description));

    const dnnl_memory_desc_t *const packed =
        dnnl_primitive_desc_query_md(description, dnnl_query_weights_md, 0);
    peer->arguments[0] =
        (dnnl_exec_arg_t){DNNL_ARG_SRC, reorder(engine, peer->stream, &source, levels, &source)};
    peer->arguments[1] =
        (dnnl_exec_arg_t){DNNL_ARG_WEIGHTS, reorder(engine, peer->stream, &given, weights, packed)};
    peer->arguments[2] = (dnnl_exec_arg_t){DNNL_ARG_BIAS, wrap(engine, &biases, bias)};
    peer->arguments[3] = (dnnl_exec_arg_t){DNNL_ARG_DST, wrap(engine, &target, result)};
    peer_run(peer);
    /* The caller's memory has the result to check. Timed runs write to aligned memory. */
    peer->arguments[3].memory = wrap(engine, &target, DNNL_MEMORY_ALLOCATE);
    return peer;
}

void peer_run(const Peer *peer)
{
    check(dnnl_primitive_execute(peer->primitive, peer->stream, G_N_ELEMENTS(peer->arguments),
                                 peer->arguments));
    check(dnnl_stream_wait(peer->stream));
}
