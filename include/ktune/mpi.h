/* The collective get for C. ktune does not link MPI: this header uses the application's. */
#ifndef KTUNE_MPI_H
#define KTUNE_MPI_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <ktune/ktune.h>
#include <mpi.h>

/* Names that end in an underscore are this header's own. */
typedef struct ktune_mpi_state_ {
  MPI_Comm whole;
  MPI_Comm part;
  MPI_Request request;
} ktune_mpi_state_;

static inline ktune_error_t* ktune_mpi_error_(int status) {
  char text[MPI_MAX_ERROR_STRING + 16] = "MPI failed: ";
  int length = 0;
  if (status == MPI_SUCCESS) return NULL;
  MPI_Error_string(status, text + strlen(text), &length);
  return ktune_error_create(KTUNE_OTHER_ERROR, text);
}

static inline ktune_error_t* ktune_mpi_gather_(void* self, const void* own, void* all,
                                               int32_t bytes) {
  ktune_mpi_state_* state = (ktune_mpi_state_*)self;
  return ktune_mpi_error_(
      MPI_Iallgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, state->whole, &state->request));
}

static inline ktune_error_t* ktune_mpi_split_(void* self, int32_t colour) {
  ktune_mpi_state_* state = (ktune_mpi_state_*)self;
  return ktune_mpi_error_(MPI_Comm_split(state->whole, colour, 0, &state->part));
}

static inline ktune_error_t* ktune_mpi_broadcast_(void* self, void* data, int32_t bytes) {
  ktune_mpi_state_* state = (ktune_mpi_state_*)self;
  return ktune_mpi_error_(MPI_Ibcast(data, bytes, MPI_BYTE, 0, state->part, &state->request));
}

static inline ktune_error_t* ktune_mpi_test_(void* self, int32_t* done) {
  int flag = 0;
  const int status = MPI_Test(&((ktune_mpi_state_*)self)->request, &flag, MPI_STATUS_IGNORE);
  *done = flag;
  return ktune_mpi_error_(status);
}

static inline ktune_error_t* ktune_mpi_open_(MPI_Comm communicator, ktune_mpi_state_* state,
                                             ktune_group_t* group) {
  int started = 0, ended = 0, rank = 0, size = 0, status = MPI_SUCCESS;
  state->whole = communicator;
  state->part = MPI_COMM_NULL;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (!started || ended)
    return ktune_error_create(KTUNE_INPUT_ERROR, "the collective get needs MPI to be initialised");
  if (communicator == MPI_COMM_NULL)
    return ktune_error_create(KTUNE_INPUT_ERROR, "the collective get's \"communicator\" is null");
  status = MPI_Comm_rank(communicator, &rank);
  if (status == MPI_SUCCESS) status = MPI_Comm_size(communicator, &size);
  group->struct_size = sizeof *group;
  group->self = state;
  group->rank = rank;
  group->size = size;
  group->start_gather = ktune_mpi_gather_;
  group->split = ktune_mpi_split_;
  group->start_broadcast = ktune_mpi_broadcast_;
  group->test = ktune_mpi_test_;
  return ktune_mpi_error_(status);
}

/* ktune_group_get and ktune_group_get_step. Every rank of the communicator must call them, on a
 * thread that may call MPI. The caller owns the function. */
static inline ktune_error_t* ktune_mpi_get(const ktune_session_t* session,
                                           const ktune_kernel_t* kernel,
                                           const ktune_device_t* device, MPI_Comm communicator,
                                           ktune_function_t** function) {
  ktune_mpi_state_ state;
  ktune_group_t group;
  ktune_error_t* error = ktune_mpi_open_(communicator, &state, &group);
  if (function) *function = NULL;
  if (!error) error = ktune_group_get(session, kernel, device, &group, function);
  if (state.part != MPI_COMM_NULL) MPI_Comm_free(&state.part);
  return error;
}

static inline ktune_error_t* ktune_mpi_get_step(const ktune_session_t* session,
                                                const ktune_step_t* step,
                                                const ktune_device_t* device, MPI_Comm communicator,
                                                ktune_step_function_t** function) {
  ktune_mpi_state_ state;
  ktune_group_t group;
  ktune_error_t* error = ktune_mpi_open_(communicator, &state, &group);
  if (function) *function = NULL;
  if (!error) error = ktune_group_get_step(session, step, device, &group, function);
  if (state.part != MPI_COMM_NULL) MPI_Comm_free(&state.part);
  return error;
}

/* NOLINTEND(modernize-*, readability-identifier-naming) */
#endif
