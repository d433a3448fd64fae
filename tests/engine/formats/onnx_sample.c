#include "onnx_sample.h"

#include "formats/onnx/reader.h"

static void append(GByteArray *bytes, Onnx__Graph *graph, Onnx__Opset *opset)
{
    Onnx__Model model = ONNX__MODEL__INIT;
    const guint end = bytes->len;

    model.graph = graph;
    model.n_opsets = opset != NULL;
    model.opsets = &opset;
    g_byte_array_set_size(bytes, end + onnx__model__get_packed_size(&model));
    onnx__model__pack(&model, bytes->data + end);
}

GByteArray *onnx_begin(void)
{
    static const guint8 ir_version[] = {8, 7};
    GByteArray *const bytes =
        g_byte_array_append(g_byte_array_new(), ir_version, sizeof ir_version);
    Onnx__Graph graph = ONNX__GRAPH__INIT;
    Onnx__Opset opset = ONNX__OPSET__INIT;
    Onnx__Port x = ONNX__PORT__INIT, y = ONNX__PORT__INIT;
    Onnx__Type type = ONNX__TYPE__INIT;
    Onnx__TensorType tensor = ONNX__TENSOR_TYPE__INIT;
    Onnx__Shape shape = ONNX__SHAPE__INIT;
    Onnx__Dimension free_size = ONNX__DIMENSION__INIT, channels = ONNX__DIMENSION__INIT;

    channels.has_value = TRUE;
    channels.value = 2;
    shape.n_dims = 4;
    shape.dims = (Onnx__Dimension *[]){&free_size, &channels, &free_size, &free_size};
    tensor.has_element = TRUE;
    tensor.element = QNET_ONNX_FLOAT;
    tensor.shape = &shape;
    type.tensor = &tensor;
    x.name = "x";
    x.type = &type;
    y.name = "y";
    graph.n_inputs = graph.n_outputs = 1;
    graph.inputs = (Onnx__Port *[]){&x};
    graph.outputs = (Onnx__Port *[]){&y};
    opset.has_version = TRUE;
    opset.version = 13;
    append(bytes, &graph, &opset);
    return bytes;
}

void onnx_add_node(GByteArray *model, const char *type, const char *inputs, const char *output)
{
    onnx_add_flagged_node(model, type, inputs, output, NULL);
}

void onnx_add_flagged_node(GByteArray *model, const char *type, const char *inputs,
                           const char *output, const char *flag)
{
    Onnx__Attribute attribute = ONNX__ATTRIBUTE__INIT;
    g_auto(GStrv) names = g_strsplit(inputs, ",", -1);
    Onnx__Graph graph = ONNX__GRAPH__INIT;
    Onnx__Node node = ONNX__NODE__INIT;

    attribute.name = (char *)flag;
    attribute.has_integer = TRUE;
    attribute.integer = 1;
    node.n_attributes = flag != NULL;
    node.attributes = (Onnx__Attribute *[]){&attribute};
    node.op_type = (char *)type;
    node.n_inputs = g_strv_length(names);
    node.inputs = names;
    node.n_outputs = 1;
    node.outputs = (char **)&output;
    graph.n_nodes = 1;
    graph.nodes = (Onnx__Node *[]){&node};
    append(model, &graph, NULL);
}

void onnx_add_constant(GByteArray *model, const char *name, int type, const gint64 *dims,
                       gconstpointer data, gsize size)
{
    Onnx__Graph graph = ONNX__GRAPH__INIT;
    Onnx__Tensor tensor = ONNX__TENSOR__INIT;

    tensor.name = (char *)name;
    tensor.has_type = tensor.has_raw = TRUE;
    tensor.type = type;
    tensor.raw = (ProtobufCBinaryData){size, (guint8 *)data};
    tensor.dims = (gint64 *)dims;
    while (dims[tensor.n_dims])
        tensor.n_dims++;
    graph.n_initializers = 1;
    graph.initializers = (Onnx__Tensor *[]){&tensor};
    append(model, &graph, NULL);
}

void onnx_add_external(GByteArray *model, const char *name, const char *location,
                       const char *offset)
{
    Onnx__Graph graph = ONNX__GRAPH__INIT;
    Onnx__Tensor tensor = ONNX__TENSOR__INIT;
    Onnx__Entry file = ONNX__ENTRY__INIT, start = ONNX__ENTRY__INIT;

    file.key = "location";
    file.value = (char *)location;
    start.key = "offset";
    start.value = (char *)offset;
    tensor.name = (char *)name;
    tensor.has_type = tensor.has_location = TRUE;
    tensor.type = QNET_ONNX_FLOAT;
    tensor.location = 1;
    tensor.n_dims = 1;
    tensor.dims = (gint64[]){2};
    tensor.n_external = 2;
    tensor.external = (Onnx__Entry *[]){&file, &start};
    graph.n_initializers = 1;
    graph.initializers = (Onnx__Tensor *[]){&tensor};
    append(model, &graph, NULL);
}

GBytes *sample_onnx(gboolean qdq)
{
    const gint64 scalar[] = {0}, pair[] = {2, 0}, filters[] = {2, 2, 1, 1, 0};
    GByteArray *const model = onnx_begin();

    onnx_add_constant(model, "half", QNET_ONNX_FLOAT, scalar, &(float){0.5f}, 4);
    onnx_add_constant(model, "quarter", QNET_ONNX_FLOAT, scalar, &(float){0.25f}, 4);
    onnx_add_constant(model, "zero", QNET_ONNX_UINT8, scalar, &(guint8){100}, 1);
    onnx_add_constant(model, "w", QNET_ONNX_UINT8, filters, (guint8[]){11, 12, 17, 24}, 4);
    onnx_add_constant(model, "scales", QNET_ONNX_FLOAT, pair, (float[]){0.5f, 0.25f}, 8);
    onnx_add_constant(model, "zeros", QNET_ONNX_UINT8, pair, (guint8[]){10, 20}, 2);
    onnx_add_node(model, "QuantizeLinear", "x,half,zero", "qx");
    if (qdq) {
        onnx_add_constant(model, "v", QNET_ONNX_INT8, filters, (gint8[]){2, 4, -3, 4}, 4);
        onnx_add_constant(model, "bias", QNET_ONNX_FLOAT, pair, (float[]){1, -1}, 8);
        onnx_add_node(model, "DequantizeLinear", "qx,half,zero", "dx");
        onnx_add_node(model, "DequantizeLinear", "v,quarter", "dv");
        onnx_add_node(model, "Conv", "dx,dv,bias", "sum");
        onnx_add_node(model, "QuantizeLinear", "sum,quarter,zero", "qy");
    } else {
        onnx_add_constant(model, "bias", QNET_ONNX_INT32, pair, (gint32[]){4, -8}, 8);
        onnx_add_node(model, "QLinearConv", "qx,half,zero,w,scales,zeros,quarter,zero,bias", "qy");
    }
    onnx_add_node(model, "DequantizeLinear", "qy,quarter,zero", "y");
    return g_byte_array_free_to_bytes(model);
}
