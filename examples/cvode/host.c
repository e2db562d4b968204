/* Integrates a stiff model with CVODE twice: with the sparse Jacobian and KLU, and with J·v and GMRES. */
#include "robertson_cvode.h"

#include <cvode/cvode.h>
#include <math.h>
#include <nvector/nvector_serial.h>
#include <stdio.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_klu.h>
#include <sunlinsol/sunlinsol_spgmr.h>

#define CHECK(call) if ((call) != 0) fprintf(stderr, "%s failed. %s\n", #call, robertson_error(model)), exit(1)

/* Whether the state at t = 40 is the one that this problem is known to have. */
static int integrate(robertson_instance *model, SUNContext context, int direct) {
    N_Vector u = N_VNew_Serial(robertson_state_count(), context);
    double *cells = N_VGetArrayPointer(u), t;
    CHECK(robertson_initial_state(model, cells));

    void *cvode = CVodeCreate(CV_BDF, context);
    CHECK(CVodeInit(cvode, robertson_cvode_rhs, 0, u));
    CHECK(CVodeSetUserData(cvode, model));
    CHECK(CVodeSStolerances(cvode, 1e-9, 1e-14));
    CHECK(CVodeSetMaxNumSteps(cvode, 5000));

    SUNMatrix matrix = direct ? robertson_cvode_matrix(model, context) : NULL;
    SUNLinearSolver solver = direct ? SUNLinSol_KLU(u, matrix, context) : SUNLinSol_SPGMR(u, SUN_PREC_NONE, 0, context);
    CHECK(CVodeSetLinearSolver(cvode, solver, matrix));
    CHECK(direct ? CVodeSetJacFn(cvode, robertson_cvode_jacobian) : CVodeSetJacTimes(cvode, NULL, robertson_cvode_jvp));
    CHECK(CVode(cvode, 40, u, &t, CV_NORMAL));

    long steps;
    CHECK(CVodeGetNumSteps(cvode, &steps));
    double a = cells[robertson_state_offset("A")], b = cells[robertson_state_offset("B")];
    printf("%-5s t = %g: A = %.7f, B = %.6e, after %ld steps\n", direct ? "KLU" : "GMRES", t, a, b, steps);

    CVodeFree(&cvode), SUNLinSolFree(solver), SUNMatDestroy(matrix), N_VDestroy(u);
    return fabs(a - 0.7158271) < 1e-6 && fabs(b - 9.185535e-6) < 1e-10;
}

int main(void) {
    robertson_instance *model = robertson_create();
    SUNContext context;
    CHECK(SUNContext_Create(NULL, &context));
    int right = integrate(model, context, 1) & integrate(model, context, 0);
    SUNContext_Free(&context);
    robertson_destroy(model);
    return !right;
}
