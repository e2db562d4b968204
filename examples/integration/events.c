/* Integrates a model that has events with CVODE, from time 0 to the time given.
 *
 *   esmc build examples/integration/smog.esm -o out --name model
 *   cc examples/integration/events.c -Iout -Lout -Wl,-rpath,out -lmodel -lsundials_cvode -lsundials_nvecserial -o host
 *   ./host 86400
 */
#include "model.h"
#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <stdio.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>

static int rhs(double t, N_Vector u, N_Vector du, void *model) {
    return model_rhs(model, t, N_VGetArrayPointer(u), N_VGetArrayPointer(du));
}

static int roots(double t, N_Vector u, double *g, void *model) {
    return model_roots(model, t, N_VGetArrayPointer(u), g);
}

static void check(model_instance *model, int status) {
    if (status == model_OK) return;
    fprintf(stderr, "%s\n", model_error(model));
    exit(1);
}

/* Prints the events that fired, and returns whether any changed a value. */
static int report(double t, const int *fired) {
    int changed = 0;
    for (size_t event = 0; event < model_event_count(); event++) {
        if (fired[event]) printf("%s at %.4f\n", model_event_name(event), t);
        changed |= fired[event] == model_CHANGED;
    }
    return changed;
}

int main(int argc, char **argv) {
    double t = 0, end = argc > 1 ? atof(argv[1]) : 1;
    model_instance *model = model_create();
    if (!model) check(NULL, model_INVALID);
    size_t n = model_state_count(), root_count = model_root_count(model);
    int fired[model_event_count()], signs[root_count + 1];

    SUNContext context;
    SUNContext_Create(0, &context);
    N_Vector state = N_VNew_Serial(n, context);
    double *u = N_VGetArrayPointer(state);
    check(model, model_initial_state(model, u));
    check(model, model_fire_at_start(model, t, u, fired));
    report(t, fired);

    void *cvode = CVodeCreate(CV_BDF, context);
    SUNMatrix matrix = SUNDenseMatrix(n, n, context);
    CVodeInit(cvode, rhs, t, state);
    CVodeSetUserData(cvode, model);
    CVodeSStolerances(cvode, 1e-9, 1e-11);
    CVodeSetLinearSolver(cvode, SUNLinSol_Dense(state, matrix, context), matrix);
    CVodeRootInit(cvode, root_count, roots);

    /* After a bounce, CVODE finds the same root again, within rounding. */
    for (double last_root = -1, stop; t < end;) {
        check(model, model_next_stop(model, t, u, &stop));
        CVodeSetStopTime(cvode, stop < end ? stop : end);
        int flag = CVode(cvode, end, state, &t, CV_ONE_STEP), changed = 0;
        if (flag < 0) return 1;
        if (flag == CV_ROOT_RETURN && t - last_root > 1e-9 * end) {
            CVodeGetRootInfo(cvode, signs);
            check(model, model_fire_at_root(model, t, u, signs, fired));
            changed = report(t, fired);
            last_root = t;
        }
        if (flag != CV_ROOT_RETURN || changed) {
            check(model, model_fire_at_step(model, t, u, fired));
            changed |= report(t, fired);
        }
        if (changed) CVodeReInit(cvode, t, state);
    }
    for (size_t k = 0; k < n; k++) printf("u[%zu] = %.6f\n", k, u[k]);
    model_destroy(model);
    return 0;
}
