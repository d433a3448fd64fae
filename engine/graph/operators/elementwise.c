/* Functions of one value, and of two with broadcasting. */
#include "graph/operators/curves.h"
#include "graph/operators/operators.h"
#include "graph/operators/walk.h"
#include "kernels/exp.h"

#include <math.h>

static gboolean prepare_unary(const QnetCall *call, GError **error)
{
    call->out->shape = call->x->shape;
    return TRUE;
}

/* Inlined with `function`, so that each operator gets a loop of its own. */
G_ALWAYS_INLINE static inline void map(const QnetCall *call, float (*function)(float))
{
    const gsize count = qnet_value_count(call->out);
    const float *const x = call->x->values;
    float *const out = call->out->values;

    for (gsize i = 0; i < count; i++)
        out[i] = function(x[i]);
}

static float unchanged(float x)
{
    return x;
}

static void run_identity(const QnetCall *call)
{
    map(call, unchanged);
}

static void run_sigmoid(const QnetCall *call)
{
    map(call, qnet_sigmoid);
}

static void run_exp(const QnetCall *call)
{
    map(call, qnet_exp);
}

static void run_tanh(const QnetCall *call)
{
    map(call, qnet_tanh);
}

static void run_erf(const QnetCall *call)
{
    map(call, qnet_erf);
}

static void run_softplus(const QnetCall *call)
{
    map(call, qnet_softplus);
}

static void run_sqrt(const QnetCall *call)
{
    map(call, sqrtf);
}

static void run_abs(const QnetCall *call)
{
    map(call, fabsf);
}

static void run_floor(const QnetCall *call)
{
    map(call, floorf);
}

static void run_ceil(const QnetCall *call)
{
    map(call, ceilf);
}

static void run_truncate(const QnetCall *call)
{
    map(call, truncf);
}

static gboolean prepare_binary(const QnetCall *call, GError **error)
{
    return qnet_broadcast_shapes(&call->x->shape, &qnet_call_input(call, 1)->shape,
                                 &call->out->shape, error);
}

G_ALWAYS_INLINE static inline void combine_row(float *out, const float *a, const float *b,
                                               const QnetWalkAxis *columns,
                                               float (*function)(float, float))
{
    const int count = columns->size;

    if (columns->strides[0] == 0) {
        for (int i = 0; i < count; i++)
            out[i] = function(*a, b[i]);
    } else if (columns->strides[1] == 0) {
        for (int i = 0; i < count; i++)
            out[i] = function(a[i], *b);
    } else {
        for (int i = 0; i < count; i++)
            out[i] = function(a[i], b[i]);
    }
}

G_ALWAYS_INLINE static inline void combine(const QnetCall *call, float (*function)(float, float))
{
    const QnetValue *const a = call->x, *const b = qnet_call_input(call, 1);
    const QnetShape *const shape = &call->out->shape;
    QnetWalk walk = qnet_walk_start(shape, qnet_broadcast_strides(&a->shape, shape->rank),
                                    qnet_broadcast_strides(&b->shape, shape->rank));
    const QnetWalkAxis columns = walk.axes[0], rows = walk.axes[1];
    float *out = call->out->values;

    do {
        for (int y = 0; y < rows.size; y++, out += columns.size)
            combine_row(out, a->values + walk.offsets[0] + y * rows.strides[0],
                        b->values + walk.offsets[1] + y * rows.strides[1], &columns, function);
    } while (qnet_walk_next(&walk));
}

static float sum(float a, float b)
{
    return a + b;
}

static float difference(float a, float b)
{
    return a - b;
}

static float product(float a, float b)
{
    return a * b;
}

static float quotient(float a, float b)
{
    return a / b;
}

static float whole_quotient(float a, float b)
{
    return (float)trunc((double)a / b);
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

static float smaller(float a, float b)
{
    return a < b ? a : b;
}

/* In double precision, where one C library's last bit differs from another's far below a float's.
 */
static float power(float a, float b)
{
    return (float)pow((double)a, (double)b);
}

static float leak(float a, float b)
{
    return a * (a < 0 ? b : 1);
}

static void run_add(const QnetCall *call)
{
    combine(call, sum);
}

static void run_sub(const QnetCall *call)
{
    combine(call, difference);
}

static void run_mul(const QnetCall *call)
{
    combine(call, product);
}

static void run_div(const QnetCall *call)
{
    if (call->node->output->integer)
        combine(call, whole_quotient);
    else
        combine(call, quotient);
}

static void run_max(const QnetCall *call)
{
    combine(call, larger);
}

static void run_min(const QnetCall *call)
{
    combine(call, smaller);
}

static void run_pow(const QnetCall *call)
{
    combine(call, power);
}

static void run_prelu(const QnetCall *call)
{
    combine(call, leak);
}

static void run_elu(const QnetCall *call)
{
    combine(call, qnet_elu);
}

const QnetOperator qnet_op_identity = {"Identity", 1, 1, .prepare = prepare_unary,
                                       .run = run_identity};
const QnetOperator qnet_op_sigmoid = {"Sigmoid", 1, 1, .prepare = prepare_unary,
                                      .run = run_sigmoid};
const QnetOperator qnet_op_exp = {"Exp", 1, 1, .prepare = prepare_unary, .run = run_exp};
const QnetOperator qnet_op_tanh = {"Tanh", 1, 1, .prepare = prepare_unary, .run = run_tanh};
const QnetOperator qnet_op_erf = {"Erf", 1, 1, .prepare = prepare_unary, .run = run_erf};
const QnetOperator qnet_op_softplus = {"Softplus", 1, 1, .prepare = prepare_unary,
                                       .run = run_softplus};
const QnetOperator qnet_op_sqrt = {"Sqrt", 1, 1, .prepare = prepare_unary, .run = run_sqrt};
const QnetOperator qnet_op_abs = {"Abs", 1, 1, .prepare = prepare_unary, .run = run_abs};
const QnetOperator qnet_op_floor = {"Floor", 1, 1, .prepare = prepare_unary, .run = run_floor};
const QnetOperator qnet_op_ceil = {"Ceil", 1, 1, .prepare = prepare_unary, .run = run_ceil};
const QnetOperator qnet_op_truncate = {"Truncate", 1, 1, .prepare = prepare_unary,
                                       .run = run_truncate};
const QnetOperator qnet_op_add = {"Add", 2, 2, .prepare = prepare_binary, .run = run_add};
const QnetOperator qnet_op_sub = {"Sub", 2, 2, .prepare = prepare_binary, .run = run_sub};
const QnetOperator qnet_op_mul = {"Mul", 2, 2, .prepare = prepare_binary, .run = run_mul};
const QnetOperator qnet_op_div = {"Div", 2, 2, .prepare = prepare_binary, .run = run_div};
const QnetOperator qnet_op_max = {"Max", 2, 2, .prepare = prepare_binary, .run = run_max};
const QnetOperator qnet_op_min = {"Min", 2, 2, .prepare = prepare_binary, .run = run_min};
const QnetOperator qnet_op_pow = {"Pow", 2, 2, .prepare = prepare_binary, .run = run_pow};
const QnetOperator qnet_op_prelu = {"PRelu", 2, 2, .prepare = prepare_binary, .run = run_prelu};
const QnetOperator qnet_op_elu = {"Elu", 2, 2, .prepare = prepare_binary, .run = run_elu};
