/* Reverse-mode differentiation. The tape lists the arrays that depend on a watched one, in order.
 */
#include "frontends/tracer/array.h"

static bool is_on_tape(const pod_array *x)
{
    return x && x->adjoint;
}

static pod_array *put_on_tape(pod_array *x, pod_adjoint *adjoint)
{
    pod_tracer *t = x->tracer;
    x->adjoint = adjoint;
    x->scope = t->scope;
    POD_PUSH(t->arena, &t->tape, x);
    return x;
}

pod_array *pod_watch(pod_array *x, pod_adjoint *adjoint, void *context)
{
    pod_array *source = pod_detach(x);
    source->codes = x->codes;
    source->scale = x->scale;
    source->context = context;
    x->tracer->is_recording = true;
    return put_on_tape(source, adjoint ? adjoint : pod_pass_gradient);
}

pod_array *pod_record(pod_array *result, pod_adjoint *adjoint, pod_array *a, pod_array *b,
                      pod_array *c)
{
    if (!result->tracer->is_recording || !(is_on_tape(a) || is_on_tape(b) || is_on_tape(c)))
        return result;
    result->inputs[0] = a;
    result->inputs[1] = b;
    result->inputs[2] = c;
    return put_on_tape(result, adjoint);
}

void pod_add_gradient(pod_array *x, pod_array *gradient)
{
    if (!is_on_tape(x))
        return;
    pod_shape repeats = pod_shape_without(gradient, x->axes), shape = pod_shape_of(x);
    if (repeats.type.rank > 0)
        gradient = pod_sum(pod_cast(gradient, POD_F32), repeats.axes);
    pod_array *aligned = pod_align_to(pod_cast(gradient, shape.type.dtype), &shape);
    if (gradient->codes && pod_dtype_of(gradient->codes) == POD_I32) {
        aligned->codes = gradient->codes;
        aligned->scale = gradient->scale;
    }
    x->gradient = x->gradient ? pod_add(x->gradient, aligned) : aligned;
}

void pod_pass_gradient(pod_array *array, pod_array *gradient)
{
    for (int i = 0; i < POD_COUNT(array->inputs); i++)
        pod_add_gradient(array->inputs[i], gradient);
}

void pod_backpropagate(pod_array *y, pod_array *gradient)
{
    pod_tracer *t = y->tracer;
    pod_scope scope = t->scope;
    t->is_recording = false;
    t->pass = POD_BACKWARD;
    pod_add_gradient(y, gradient);
    while (t->tape.count > 0) {
        pod_array *x = t->tape.items[--t->tape.count];
        t->scope = x->scope;
        if (x->gradient)
            x->adjoint(x, x->gradient);
        x->adjoint = NULL;
    }
    t->scope = scope;
    t->pass = POD_FORWARD;
}
