! Fortran's own arrays, through interfaces that are written as docs/c.md says.
program with_fortran
  use, intrinsic :: ieee_arithmetic
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int) function matstack_eigh(context, dtype, count, n, a, a_strides, b, b_strides, &
        eigenvalues, eigenvalues_strides, eigenvectors, eigenvectors_strides, status, flags) bind(c)
      import
      type(c_ptr), value :: context
      integer(c_int), value :: dtype, flags
      integer(c_int64_t), value :: count, n
      type(*), optional :: a(*), b(*), eigenvalues(*), eigenvectors(*)
      integer(c_int64_t), optional :: a_strides(3), b_strides(3), eigenvalues_strides(2), &
                                      eigenvectors_strides(3)
      integer(c_int32_t), optional :: status(*)
    end function

    integer(c_int) function matstack_lstsq(context, dtype, count, m, n, k, a, a_strides, b, &
        b_strides, rtol, solution, solution_strides, rank, status, flags) bind(c)
      import
      type(c_ptr), value :: context
      integer(c_int), value :: dtype, flags
      integer(c_int64_t), value :: count, m, n, k
      real(c_double), value :: rtol
      type(*) :: a(*), b(*), solution(*)
      integer(c_int64_t), optional :: a_strides(3), b_strides(3), solution_strides(3)
      integer(c_int32_t), optional :: rank(*), status(*)
    end function

    type(c_ptr) function matstack_last_error() bind(c)
      import
    end function
  end interface

  integer(c_int), parameter :: float32 = 1, complex128 = 4, column_major = 1, upper = 8
  integer(c_int64_t), parameter :: count = 40, m = 7, n = 3

  call eigenvectors_of_the_upper_triangle
  call least_squares_with_the_batch_first

contains

  subroutine eigenvectors_of_the_upper_triangle
    real(c_double) :: parts(n, n, count, 2), w(n, count)
    complex(c_double_complex) :: a(n, n, count), given(n, n, count), v(n, n, count)
    integer(c_int32_t) :: status(count)
    character(kind=c_char), pointer :: message(:)
    integer :: i

    call random_number(parts)
    a = cmplx(parts(:, :, :, 1), parts(:, :, :, 2), c_double)
    do i = 1, count
      a(:, :, i) = a(:, :, i) + conjg(transpose(a(:, :, i)))
    end do
    given = a
    given(n, 1, :) = 99
    given(1, n, 5) = ieee_value(0d0, ieee_quiet_nan)

    if (matstack_eigh(c_null_ptr, complex128, count, n, given, eigenvalues=w, eigenvectors=v, &
                      status=status, flags=column_major + upper) /= 0) error stop "eigh failed"
    do i = 1, count
      if (status(i) /= merge(-2, 0, i == 5)) error stop "wrong status"
      if (i == 5) cycle
      if (.not. all(abs(matmul(v(:, :, i) * spread(w(:, i), 1, n), conjg(transpose(v(:, :, i)))) &
                        - a(:, :, i)) < 1d-13)) error stop "eigh's residual is too large"
    end do

    if (matstack_eigh(c_null_ptr, complex128, count, n, given, eigenvalues=w, flags=0) /= 1) &
      error stop "a missing output was taken"
    call c_f_pointer(matstack_last_error(), message, [26])
    if (transfer(message, repeat(" ", 26)) /= "eigh: eigenvectors is null") error stop "wrong message"
  end subroutine

  subroutine least_squares_with_the_batch_first
    real(c_float) :: a(count, m, n), b(m, count), x(n, count)
    integer(c_int32_t) :: rank(count)
    integer :: i

    call random_number(a)
    call random_number(b)
    if (matstack_lstsq(c_null_ptr, float32, count, m, n, 1_c_int64_t, a, [1_c_int64_t, count, count * m], &
                       b, rtol=-1d0, solution=x, rank=rank, flags=column_major) /= 0) &
      error stop "lstsq failed"
    if (any(rank /= n)) error stop "wrong rank"
    do i = 1, count
      if (.not. all(abs(matmul(matmul(a(i, :, :), x(:, i)) - b(:, i), a(i, :, :))) < 2e-5)) &
        error stop "lstsq's residual is too large"
    end do
  end subroutine
end program
